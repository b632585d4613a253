# Runs go test with -json, keeps the events, and prints what go test would have.
if [[ ${1-} == -C && ${3-} == test ]]; then
	cd "$2" || exit
	shift 2
fi
[[ ${1-} == test ]] || exec "$real" "$@"
shift

# The chosen packages that ./... would match from here.
chosen=()
here=$(pwd -P)
while IFS= read -r file; do
	[[ $file == "$here"/*_test.go ]] || continue
	dir=${file%/*}
	up=$dir
	while [[ $up != "$here" && ! -e $up/go.mod ]]; do up=${up%/*}; done
	[[ $up == "$here" && -d $dir ]] && chosen+=(".${dir#"$here"}")
done <"$hooks/only"

args=() format=quiet previous=
for arg in "$@"; do
	case $arg in
	-c | -n | -h | -list | -list=* | -json=false) exec "$real" test "$@" ;;
	-json | --json | -json=true) format=json ;;
	-v | --v | -v=true) [[ $format == json ]] || format=verbose ;;
	esac
	if [[ $arg == ./... && $previous != -coverpkg && ${#chosen[@]} -gt 0 ]]; then
		args+=("${chosen[@]}")
	else
		args+=("$arg")
	fi
	previous=$arg
done
[[ " ${GOFLAGS-} " == *" -json "* ]] && format=json
# -C is only accepted as the first flag.
if [[ ${args[0]-} == -C ]]; then
	cd "${args[1]}" || exit
	args=("${args[@]:2}")
fi

unset AGENTFIX_REPORT
events=$hooks/out/go.$$
"$real" list -m -f '{"Action":"module","Module":"{{.Path}}","Dir":{{printf "%q" .Dir}}}' >"$events" 2>/dev/null
"$real" test -json "${args[@]}" | tee -a "$events" | awk -v format=$format -f "$hooks/shims/go.awk"
exit "${PIPESTATUS[0]}"
