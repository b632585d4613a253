# Sourced in the repository's root, with the hooks' directory as $1. Prints the root.
mkdir "$1/bin" "$1/out" || exit
: >"$1/start"
root=$(pwd -P)
while IFS= read -r file; do printf '%s/%s\n' "$root" "$file"; done <"$1/selection" >"$1/only"

# A tool that is missing must stay missing.
for pair in go:go cargo:cargo node:node python:python python3:python pytest:python; do
	if type -P "${pair%:*}" >/dev/null; then
		printf '#!%s\ntool=%s hooks=%s\n. "$hooks/shims/find.sh"\n. "$hooks/shims/%s.sh"\n' \
			"$BASH" "${pair%:*}" "$1" "${pair#*:}" >"$1/bin/${pair%:*}"
	fi
done
chmod -R u+x "$1/bin"

# File times move in ticks, and a report must be newer than the start.
: >"$1/now"
[ "$1/now" -nt "$1/start" ] || sleep 0.01
echo "$root"
