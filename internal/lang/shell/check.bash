# shellcheck shell=bash
check_shell() {
  [[ $(head -n 1 "$1") =~ ^#!.*(zsh|ksh|bats) ]] || sure 'syntax error|unexpected EOF' bash -O extglob -n "$1"
}
scripts+=(shell '[/ ](sh( |$)|[bd]ash)')
