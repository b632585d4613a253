# shellcheck shell=bash disable=SC2154
# Stands in for the programs that build and test a CMake or Meson project, and keeps a copy of what they print.
# That is the one place where ctest's results show however it is started, since a build calls it by its full path.

# The build directory, from the options that each program has for it.
dir=. previous=
for arg; do
	case $previous in -C | --directory | --build) dir=$arg ;; esac
	case $arg in -C?*) dir=${arg#-C} ;; --directory=*) dir=${arg#*=} ;; esac
	previous=$arg
done
# Under its plain name, $(MAKE) comes back here.
[[ $tool != make && $tool != ninja || -e $dir/CMakeCache.txt || -d $dir/meson-info ]] || exec -a "$tool" "$real" "$@"

# A build directory remembers where it found programs, and outlives the hooks.
PATH=${PATH/"$hooks/bin:"/}
unset AGENTFIX_REPORT
export CTEST_OUTPUT_ON_FAILURE=1 CTEST_PROGRESS_OUTPUT=0
case "$tool $* " in
*" --version "* | *" --help "* | "ctest"*" -N "* | "ctest"*" --show-only"* | "meson"*" --list "* | "ninja"*" -t "*) exec "$real" "$@" ;;
"cmake --build "* | "cmake --workflow "* | "meson compile "* | "meson test "* | ctest* | make* | ninja*) ;;
*) exec "$real" "$@" ;;
esac

name=ctest.$$.$RANDOM
results=$hooks/out/$name log=$hooks/marks/$name status=0
echo "run $name" >>"$hooks/journal"

# record COMMAND... adds a section to the results. $log has that section alone.
record() {
	echo 'agentfix: command' >>"$results"
	rm -f "$dir"/meson-logs/testlog*.json
	"$@" 2>&1 | tee "$log" | tee -a "$results"
	local code=${PIPESTATUS[0]} file
	for file in "$dir"/meson-logs/testlog*.json; do
		[[ ! -f $file ]] || { printf '\nagentfix: meson\n' && cat "$file"; } | tee -a "$log" >>"$results"
	done
	((code == 0)) && return
	grep -qE '^FAILED: |\*\*\* \[.*build\.make:|^The following tests FAILED:|"result": "(FAIL|ERROR|TIMEOUT|UNEXPECTEDPASS)"' "$log" || status=$code
	((status != 0)) || echo "masked $code" >>"$hooks/journal"
	return "$code"
}

ran_tests() { grep -qE '^Test project |^agentfix: meson' "$log"; }

# linked_files prints the programs and libraries that the build links, from its directory.
linked_files() {
	if [[ -e build.ninja ]]; then
		ninja -t targets all | sed -nE 's/: [A-Za-z_]+_LINKER.*//p'
	else
		find . -path '*.dir/link.txt' -exec grep -oH -e ' -o [^ ]*' {} + | sed -E 's|CMakeFiles/[^/]*/link.txt: -o ||; s|^\..*//|/|'
	fi
}

# build COMMAND... leaves no program behind that is older than a source which does not compile.
build() {
	if record "$@" || ((status != 0)) || ran_tests; then return; fi
	(cd "$dir" && linked_files | tr '\n' '\0' | xargs -0 rm -f --)
	"$@" >/dev/null 2>&1
}

# stand_in writes a failing script for each of Meson's tests that has no program, or it would run none.
stand_in() {
	local program top
	top=$(cd "$dir" && pwd -P)
	while IFS= read -r program; do
		[[ $program == "$top"/* && ! -e $program ]] || continue
		printf '#!/bin/sh\necho "Unable to find executable: %s"\nexit 99\n' "${program##*/}" >"$program"
		chmod +x "$program"
		touch -t 197101010000 "$program" # The next build replaces it.
	done < <(grep -oE '"cmd": \[ *"[^"]*' <<<"$tests" | sed 's/.*"//')
}

meson_test() {
	local tests test chosen=() targets=(all)
	if [[ " $* " != *" --no-rebuild "* ]]; then
		! grep -qs '^build meson-test-prereq:' "$dir/build.ninja" || targets+=(meson-test-prereq)
		build ninja -C "$dir" -k 0 "${targets[@]}"
		((status == 0)) || return
	fi
	tests=$(tr -s ' \n' ' ' <"$dir/meson-info/intro-tests.json")
	stand_in
	while IFS= read -r test; do
		# Meson refuses a name that it does not know, and reads some characters as a pattern.
		[[ $tests == *"\"name\": \"$test\""* && $test != *[][:*?]* && $test != -* ]] || { chosen=() && break; }
		chosen+=("$test")
	done <"$hooks/meson-names"
	record "$real" test "${chosen[@]}" "${@:2}" --no-rebuild --maxfail 0
}

ctest_test() {
	local arg args=()
	for arg; do
		case $arg in -Q | --quiet | --progress | --stop-on-failure) ;; *) args+=("$arg") ;; esac
	done
	[[ ! -s $hooks/ctest-pattern || " $* " == *" --build-and-test "* ]] || args+=(-R "$(<"$hooks/ctest-pattern")" --no-tests=ignore)
	record "$real" "${args[@]}"
}

keep_going=(-k)
[[ ! -e $dir/build.ninja ]] || keep_going=(-k 0)
case "$tool ${1-}" in
"meson test") meson_test "$@" ;;
"meson compile") build "$real" compile --ninja-args=-k0 "${@:2}" ;;
ctest*) ctest_test "$@" ;;
cmake*)
	[[ " $* " == *" -- "* ]] || keep_going=(-- "${keep_going[@]}")
	if [[ -e $dir/CMakeCache.txt ]]; then
		build "$real" "$@" "${keep_going[@]}"
	else
		# A preset's directory is not known, so its failed build has to stop the tests.
		record "$real" "$@" || { code=$? && ! ran_tests && status=$code; }
	fi
	;;
*) build "$real" "${keep_going[@]}" "$@" ;;
esac

# A failed build is reported with the tests that follow it.
if ran_tests; then
	for file in "$hooks"/out/ctest.*.build; do
		[[ ! -f $file ]] || { cat "$file" >>"$results" && rm "$file"; }
	done
else
	mv "$results" "$results.build"
fi
exit "$status"
