# shellcheck shell=bash disable=SC2154
# Sourced to run $agentfix_command. Standard error carries the hooks' questions out, and standard input the answers.
exec 8<&0 9>&2 2>&1 </dev/null 7<>"$agentfix_hooks/questions"
while IFS= read -r name <&7 && [[ $name ]]; do
	cat "$name" >&9
	IFS= read -r -d '' count <&8
	for (( ; count > 0; count--)); do
		IFS= read -r -d '' word <&8
		printf '%s\0' "$word"
	done >"$name.answer"
done &

(
	exec 7>&- 8<&- 9>&-
	. "$agentfix_hooks/activate.sh" "$agentfix_hooks"
	eval "$agentfix_command"
)
status=$?
kill $! 2>/dev/null
exit "$status"
