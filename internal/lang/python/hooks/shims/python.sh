# shellcheck shell=bash disable=SC2154
# Puts the hooks back after a wrapper has set PYTHONPATH to something of its own.
case :${PYTHONPATH-}: in
*:"$hooks/python":*) ;;
*) export PYTHONPATH=$hooks/python${PYTHONPATH:+:$PYTHONPATH} ;;
esac
# A version manager that searches PATH must not come back here.
PATH=${PATH/"$hooks/bin:"/} exec "$real" "$@"
