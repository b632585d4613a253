# shellcheck shell=bash disable=SC2016
# Sourced in the repository's root, with the hooks' directory as $1. Prints the root.
mkfifo "$1/questions" || exit
: >"$1/start"
: >"$1/journal"
cd -P . || exit
echo "$PWD" >"$1/root"
while IFS= read -r file; do printf '%s/%s\n' "$PWD" "$file"; done <"$1/selection" >"$1/only"

printf '#!%s\nhooks=%s\n. "$hooks/steps/watch.sh"\n' "$BASH" "$1" >"$1/watch"
if hash sh 2>/dev/null; then
	printf '#!%s\nreal=%q hooks=%s\n. "$hooks/steps/sh.sh"\n' "${BASH_CMDS[sh]}" "${BASH_CMDS[sh]}" "$1" >"$1/bin/sh"
fi

if [ ! -e "$1/plain" ]; then
	# A tool that is missing must stay missing.
	while read -r pair; do
		if type -P "${pair%:*}" >/dev/null; then
			printf '#!%s\ntool=%s hooks=%s\n. "$hooks/shims/find.sh"\n. "$hooks/shims/%s.sh"\n' \
				"$BASH" "${pair%:*}" "$1" "${pair#*:}" >"$1/bin/${pair%:*}"
		fi
	done <"$1/shimmed"
	for hook in "$1"/install/*.sh; do
		# shellcheck source=/dev/null
		. "$hook"
	done
fi
chmod -R u+x "$1/bin" "$1/watch"

# File times move in ticks, and a report must be newer than the start.
: >"$1/now"
[ "$1/now" -nt "$1/start" ] || sleep 0.01
echo "$PWD"
