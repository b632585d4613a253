# shellcheck shell=bash disable=SC2154
# Sets $real to the program that the shim for $tool stands in front of.
# It is run untouched for a test that calls it.
real=$(PATH=${PATH#*"$hooks/bin:"} && type -P "$tool") || exit 127
[ "${AGENTFIX_REPORT-}" = "$hooks" ] || PATH=${PATH/"$hooks/bin:"/} exec "$real" "$@"
