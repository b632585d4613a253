# shellcheck shell=bash disable=SC2154
# Runs its arguments, which may start a shell. That shell gets a script that tells of its steps.
[[ ${AGENTFIX_REPORT-} == "$hooks" ]] || exec "$@"
. "$hooks/ask.sh"

program=("$1") rest=("${@:2}") text=
[[ $1 != */env || $# == 1 ]] || program=("$1" "$2") rest=("${@:3}")
if [[ ${program[*]} =~ (^|/| )(ba|da)?sh$ ]]; then
	while [[ ${rest[0]-} =~ ^-[euxl]*(o?)$ && ${#rest[@]} -gt 1 ]]; do
		words=$((1 + ${#BASH_REMATCH[1]}))
		program+=("${rest[@]:0:words}") rest=("${rest[@]:words}")
	done
	if [[ ${rest[0]-} =~ ^-[euxl]*c[euxl]*$ && ${rest[1]--} != -* ]]; then
		ask script "${AGENTFIX_EXCUSED-}" "${rest[1]}" && exec "${program[@]}" "${rest[0]}" "${answer[0]}" "${rest[@]:2}"
		exec "$@"
	fi
elif [[ -f $1 && -x $1 ]] && IFS= read -r -n 100 text <"$1" && [[ $text =~ ^#!\ *(/[a-z/]*/(env\ )?(ba|da)?sh( -[eux]+)?)$ ]]; then
	read -r -a program <<<"${BASH_REMATCH[1]}"
	rest=("$@")
else
	exec "$@"
fi

# The read succeeds only for a file that is large or binary.
if [[ -f ${rest[0]-} && -r ${rest[0]} ]] && ! IFS= read -r -d '' -n 16000 text <"${rest[0]}" && ask file "$text"; then
	exec "${program[@]}" -c "${answer[0]}" "${rest[@]}"
fi
exec "$@"
