#!/bin/sh
# Refuses a push as GitHub would. HUB_RULE is a rule that every push breaks, if there is one.
# HUB_NO_WORKFLOWS names the kind of pusher, if it may not change workflows.

workflows() { git ls-tree -r "$1" -- .github/workflows; }

while read -r _ new ref; do
	if [ -n "$HUB_RULE" ]; then
		printf 'error: GH013: Repository rule violations found for %s.\n\n- %s\n' "$ref" "$HUB_RULE" >&2
		exit 1
	fi
	case $new in *[!0]*) ;; *) continue ;; esac # a deletion
	[ -n "$HUB_NO_WORKFLOWS" ] && [ -n "$(workflows "$new")" ] || continue

	# A workflow file passes only if the tip of some branch has it already, with the same content.
	known=$(git for-each-ref --format='%(objectname)' refs/heads | while read -r tip; do workflows "$tip"; done)
	path=$(workflows "$new" | grep -Fxv -e "$known" | head -n 1 | cut -f 2)
	if [ -n "$path" ]; then
		printf 'refusing to allow a %s to create or update workflow `%s` without `workflows` permission\n' \
			"$HUB_NO_WORKFLOWS" "$path" >&2
		exit 1
	fi
done
