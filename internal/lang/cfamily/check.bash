# shellcheck shell=bash
# The build's flags are not known, so only a first error that no missing macro or header explains counts.
check_c() {
  local compiler=c++ first
  [[ $1 == *.c ]] && compiler=cc
  [[ ${1##*.} == h* ]] && return
  first=$("$compiler" -fsyntax-only -w -I. -Iinclude -Isrc "$1" 2>&1 | grep -m 1 'error: ')
  local certain="error: (expected .*(at end of input|before '(return|if|for|while|else|;|\})'|or '\)' before '\{')|missing terminating|unterminated|version control)"
  [[ $first == "$1":* && $first =~ $certain ]] && printf '%s' "$first"
}
