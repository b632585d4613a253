# shellcheck shell=sh disable=SC2154
# What a watched script calls around its steps. Any POSIX shell may source this, with $agentfix_hooks set.
# Each function hands on the status that it was given.

# agentfix_begin STATUS STEP
agentfix_begin() {
	echo "began $2" >>"$agentfix_hooks/journal"
	# File times move in ticks, and a report that the step writes must be newer than its mark.
	: >|"$agentfix_hooks/marks/$2"
	agentfix_tries=0
	# shellcheck disable=SC3013
	until : >|"$agentfix_hooks/marks/now" && [ "$agentfix_hooks/marks/now" -nt "$agentfix_hooks/marks/$2" ]; do
		[ $((agentfix_tries += 1)) -lt 5000 ] || break
	done
	return "$1"
}

# agentfix_end STATUS STEP
# A step that wrote its failing tests as JUnit XML succeeds, as a hooked runner does.
agentfix_end() {
	[ "$1" != 0 ] || return 0
	set -- "$1" "$2" "" ""
	if [ ! -e "$agentfix_hooks/plain" ] && [ -e "$agentfix_hooks/marks/$2" ]; then
		set -- "$1" "$2" "$(agentfix_reports start)"
		set -- "$@" "$([ -z "$3" ] || agentfix_reports "marks/$2")"
	fi
	printf 'failed %s %s\t%s\t%s\n' "$2" "$1" "$3" "$4" >>"$agentfix_hooks/journal"
	[ -n "$4" ] || return "$1"
	echo "masked $1" >>"$agentfix_hooks/journal"
}

# Lists the finished reports with failures that are newer than a file, with a bar after each.
agentfix_reports() (
	IFS= read -r agentfix_root <"$agentfix_hooks/root"
	cd "$agentfix_root" || exit 0
	find . \( -name .git -o -name node_modules \) -prune -o -name '*.xml' -type f -newer "$agentfix_hooks/$1" \
		-exec grep -qE '<(failure|error)([ />]|$)' {} \; -exec grep -l '</testsuite' {} + | tr '\n' '|' || :
)

# agentfix_hold STATUS NUMBER and agentfix_reveal STATUS NUMBER go around a command whose true status is needed.
agentfix_hold() {
	eval "agentfix_masked_$2=\$(agentfix_masked)"
	return "$1"
}

agentfix_reveal() {
	[ "$1" = 0 ] || return "$1"
	eval "set -- \"\$agentfix_masked_$2\" \"\$(agentfix_masked)\""
	[ "$1" = "$2" ] || return "${2##* }"
}

agentfix_masked() { grep -n '^masked ' "$agentfix_hooks/journal" | tail -n 1 || :; }

# agentfix_note STATUS WORD
agentfix_note() {
	echo "$2" >>"$agentfix_hooks/journal"
	return "$1"
}
