# shellcheck shell=bash
# An empty entry stands for PHP's own directory.
export PHP_INI_SCAN_DIR=${PHP_INI_SCAN_DIR-}:$1/php
