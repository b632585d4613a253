# Sourced in the repository's root after the test command, with the hooks' directory as $1.
# Prints a tar archive of the hooks' results and of the JUnit reports that the command wrote.
{
	find "$1/out" -type f -print0
	find . \( -name .git -o -name node_modules \) -prune -o \
		-name '*.xml' -type f -newer "$1/start" -exec grep -l --null '<testsuite' {} +
} | tar -cf - --null -T -
rm -rf "$1"
