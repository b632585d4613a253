# Sourced just before the test command, with the hooks' directory as $1.

# The runner that reports takes this out of its tests' environment,
# which turns every hook off for the programs that they start.
export AGENTFIX_REPORT=$1

export PATH=$1/bin:$PATH
export PYTHONPATH=$1/python${PYTHONPATH:+:$PYTHONPATH}
export NODE_OPTIONS="--require=$1/node/hook.cjs${NODE_OPTIONS:+ $NODE_OPTIONS}"

if [ -s "$1/only" ] && ! grep -qv '\.java$' "$1/only"; then
	export MAVEN_OPTS="${MAVEN_OPTS-} -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false -Dtest=$(
		sed 's|.*/||; s|\.java$|*|' "$1/only" | paste -sd, -
	)"
fi
