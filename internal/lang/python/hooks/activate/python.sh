# shellcheck shell=bash
export PYTHONPATH=$1/python${PYTHONPATH:+:$PYTHONPATH}
