# shellcheck shell=bash
# Sourced in the repository's root after the command, with the hooks' directory as $1.
# Prints a tar archive of the journal, the hooks' results and the JUnit reports that the command wrote.
{
	find "$1/journal" "$1/out" -type f -print0
	[ -e "$1/plain" ] || find . \( -name .git -o -name node_modules \) -prune -o \
		-name '*.xml' -type f -newer "$1/start" -exec grep -l --null '<testsuite' {} +
} | tar -cf - --null -T -
rm -rf "$1"
