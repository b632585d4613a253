# shellcheck shell=bash
check_javascript() { NODE_OPTIONS='' node --experimental-vm-modules --no-warnings -e "$AGENTFIX_CHECK_JS" "$1"; }
scripts+=(javascript '[/ ]node( |$)')
