# shellcheck shell=bash
# Sourced just before the command, with the hooks' directory as $1.

# The runner that reports takes this out of its tests' environment,
# which turns every hook off for the programs that they start.
export AGENTFIX_REPORT=$1

export PATH=$1/bin:$PATH
export MAKEFILES="$1/steps/recipes.mk${MAKEFILES:+ $MAKEFILES}"
[ ! -e "$1/plain" ] || return 0

for agentfix_hook in "$1"/activate/*.sh; do
	# shellcheck source=/dev/null
	. "$agentfix_hook"
done
