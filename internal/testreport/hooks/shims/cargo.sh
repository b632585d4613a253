# Keeps a copy of what cargo test prints, with a line for each test of every target.
before=()
while [[ ${1-} == [+-]* ]]; do
	before+=("$1")
	shift
done
[[ ${1-} == test || ${1-} == t ]] || exec "$real" "${before[@]}" "$@"
shift

args=()
for arg in "${before[@]}" test --no-fail-fast; do
	[[ $arg == -q || $arg == --quiet ]] || args+=("$arg")
done
for arg; do
	[[ $arg == -q || $arg == --quiet || $arg == --no-fail-fast ]] || args+=("$arg")
done

unset AGENTFIX_REPORT
CARGO_TERM_QUIET=false "$real" "${args[@]}" 2>&1 | tee "$hooks/out/cargo.$$"
exit "${PIPESTATUS[0]}"
