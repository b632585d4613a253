# shellcheck shell=sh disable=SC2154
# Stands in for sh, which npm and pnpm look up on PATH, to watch the steps of the project's own scripts.
case $PWD in */node_modules/*) exec "$real" "$@" ;; esac
if [ "${1-}" = -c ] && [ -n "${npm_lifecycle_script-}" ]; then
	case ${2-} in "$npm_lifecycle_script"*) exec "$hooks/watch" "$real" "$@" ;; esac
fi
exec "$real" "$@"
