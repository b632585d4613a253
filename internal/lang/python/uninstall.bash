# shellcheck shell=bash disable=SC2154
# Removes the packages that were installed from files.
for origin in "$home"/.venv/lib/*/site-packages/*.dist-info/direct_url.json; do
	grep -qs '"url": *"file:' "$origin" || continue
	info=${origin%/*}
	while IFS= read -r file; do printf '%s\0' "${info%/*}/${file%,*,*}"; done <"$info/RECORD" | xargs -0 rm -f
	rm -rf "$info"
done
