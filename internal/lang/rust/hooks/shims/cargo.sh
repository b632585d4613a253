# shellcheck shell=bash disable=SC2154,SC2317
# Keeps a copy of what cargo test prints, with a line for each test of every target.
before=()
while [[ ${1-} == [+-]* ]]; do
	[[ $1 == -q || $1 == --quiet ]] || before+=("$1")
	shift
done
[[ ${1-} == test || ${1-} == t ]] || exec "$real" "${before[@]}" "$@"
shift

round() {
	CARGO_TERM_QUIET=false "$real" "${before[@]}" test "$@" 2>&1 | tee -a "$results"
	local code=${PIPESTATUS[0]}
	echo >>"$results"
	return "$code"
}
digest() { cat "$results"; }

. "$hooks/shims/rounds.sh"
rounds "$@"
