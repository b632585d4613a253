# shellcheck shell=bash
check_php() { sure 'Parse error' php -n -l "$1"; }
scripts+=(php 'php')
