# shellcheck shell=bash disable=SC2154,SC2317
# Runs go test with -json, keeps the events, and prints what go test would have.
if [[ ${1-} == -C && ${3-} == test ]]; then
	cd "$2" || exit
	shift 2
fi
[[ ${1-} == test ]] || exec "$real" "$@"
shift

format=quiet
for arg; do
	case $arg in
	-c | -n | -h | -list | -list=* | -json=false) exec "$real" test "$@" ;;
	-json | --json | -json=true) format=json ;;
	-v | --v | -v=true) [[ $format == json ]] || format=verbose ;;
	esac
done
[[ " ${GOFLAGS-} " == *" -json "* ]] && format=json
# -C is only accepted as the first flag.
if [[ ${1-} == -C ]]; then
	cd "$2" || exit
	shift 2
elif [[ ${1-} == -C=* ]]; then
	cd "${1#-C=}" || exit
	shift
fi

# The chosen packages that ./... would match from here.
chosen=
here=$(pwd -P)
while IFS= read -r file; do
	[[ $file == "$here"/*_test.go ]] || continue
	dir=${file%/*}
	up=$dir
	while [[ $up != "$here" && ! -e $up/go.mod ]]; do up=${up%/*}; done
	[[ $up == "$here" && -d $dir ]] && chosen+=".${dir#"$here"}"$'\n'
done <"$hooks/only"

round() {
	[[ -s $results ]] || "$real" list -m -f '{"Action":"module","Module":"{{.Path}}","Dir":{{printf "%q" .Dir}}}' >"$results" 2>/dev/null
	"$real" test -json "$@" | tee -a "$results" | awk -v format=$format -f "$hooks/shims/go.awk"
	return "${PIPESTATUS[0]}"
}
digest() { awk '!/"Action":"output"/ || /PASS|FAIL/' "$results"; }

. "$hooks/shims/rounds.sh"
rounds "${GOFLAGS-}" "$chosen" "$@"
