# shellcheck shell=sh
# Make's shell runs this in place of a recipe, which follows as its arguments.
exec "${0%/steps/*}/watch" "$@"
