# Read before every Makefile, to watch the steps of its recipes. One that sets .SHELLFLAGS is left alone.
agentfix_recipe := $(dir $(lastword $(MAKEFILE_LIST)))recipe.sh
MAKEFILE_LIST := $(filter-out $(lastword $(MAKEFILE_LIST)),$(MAKEFILE_LIST))

ifdef AGENTFIX_REPORT
agentfix_shell = $(filter sh bash dash,$(notdir $(filter-out %/env,$(SHELL))))
agentfix_watch = $(and $@,$(agentfix_shell),$(if $(filter -%,$(SHELL)),,yes),$(agentfix_recipe) $(SHELL))
# .POSIX asks for -e, and SCCSGETFLAGS is the only trace of it that a Makefile can read.
.SHELLFLAGS = $(agentfix_watch) $(if $(filter -s,$(SCCSGETFLAGS)),-ec,-c)
endif
