# shellcheck shell=bash disable=SC2154
# ask TOPIC WORD... puts a question to agentfix, outside the sandbox, and fails if the array $answer is empty.
# With $attach set, the output of that function is one more word.
ask() {
	local word name=$hooks/marks/ask.$$.$RANDOM
	answer=()
	[[ -p $hooks/questions ]] && mkfifo "$name.answer" || return
	{
		printf '%s\0' "$(($# + (${#attach} > 0)))" "$@"
		[[ -z $attach ]] || { "$attach" | tr -d '\0'; printf '\0'; }
	} >"$name"
	echo "$name" >"$hooks/questions"
	while IFS= read -r -d '' word; do answer+=("$word"); done <"$name.answer"
	((${#answer[@]} > 0))
}
attach=
