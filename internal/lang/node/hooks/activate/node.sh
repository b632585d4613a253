# shellcheck shell=bash
export NODE_OPTIONS="--require=$1/node/hook.cjs${NODE_OPTIONS:+ $NODE_OPTIONS}"
