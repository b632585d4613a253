# shellcheck shell=bash
export RUBYOPT="-r$1/ruby/agentfix.rb${RUBYOPT:+ $RUBYOPT}"
