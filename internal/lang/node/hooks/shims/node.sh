# shellcheck shell=bash disable=SC2154
# Puts the hook back after a wrapper has set NODE_OPTIONS to something of its own.
case ${NODE_OPTIONS-} in
*"$hooks/node/hook.cjs"*) ;;
*) export NODE_OPTIONS="--require=$hooks/node/hook.cjs${NODE_OPTIONS:+ $NODE_OPTIONS}" ;;
esac
exec "$real" "$@"
