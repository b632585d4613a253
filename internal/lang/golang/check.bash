# shellcheck shell=bash
check_go() { sure ':[0-9]+:[0-9]+: ' gofmt -e -l "$1"; }
