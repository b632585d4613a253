# shellcheck shell=bash disable=SC2154,SC2034
# Runs a tool's tests in as many rounds as agentfix asks for. The shim defines two functions:
# round runs the tool and appends to $results, and digest prints what agentfix needs of that file.
rounds() {
	local name=$tool.$$.$RANDOM status=0
	results=$hooks/out/$name
	: >"$results"
	echo "run $name" >>"$hooks/journal"
	attach=digest
	while ask "$tool" "$name" "$@"; do
		case ${answer[0]} in
		run) round "${answer[@]:1}" || status=$? ;;
		*)
			echo "masked $((status > 0 ? status : 1))" >>"$hooks/journal"
			exit 0
			;;
		esac
	done
	exit "$status"
}
. "$hooks/ask.sh"
unset AGENTFIX_REPORT
