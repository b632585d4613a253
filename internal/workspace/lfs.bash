# A stand-in for Git LFS that knows only the objects in AGENTFIX_LFS, which the host has fetched.
# Any other content or pointer passes through as it is. It comes before checkout.bash.

# use_lfs GIT_DIR gives a repository that has such objects the filter, in a file for its configuration to include.
use_lfs() {
	[[ -d $AGENTFIX_LFS ]] || return 0
	{
		declare -p AGENTFIX_LFS
		declare -f lfs_object lfs_filter
		# shellcheck disable=SC2016
		echo 'set -e; lfs_filter "$1"'
	} >"$1/lfs-filter"
	local filter
	printf -v filter %q "$1/lfs-filter" # for the shell, and then for git
	filter=${filter//\\/\\\\}
	filter=${filter//\"/\\\"}
	printf '[filter "lfs"]\nclean = "bash %s clean"\nsmudge = "bash %s smudge"\n' "$filter" "$filter" >"$1/lfs-config"
	# Git uses an alias only where Git LFS is not installed. What these commands would do is done.
	# shellcheck disable=SC2016
	echo '[alias] lfs = "!f() { case $1 in install|fetch|pull|checkout) ;; *) echo Git LFS is not installed. >&2; false; esac; }; f"' >>"$1/lfs-config"
	printf %s "${AGENTFIX_ATTRIBUTES/ -filter/}" >"$1/info/attributes"
}

# lfs_object OID sets object to its file, and fails if there is none.
lfs_object() {
	object=$AGENTFIX_LFS/objects/${1:0:2}/${1:2:2}/$1
	[[ -f $object ]]
}

# lfs_filter clean|smudge
lfs_filter() {
	local oid object
	input=$(mktemp)
	trap 'rm -f "$input"' EXIT
	cat >"$input"
	if [[ $1 == clean ]] && oid=$(sha256sum <"$input") && lfs_object "${oid%% *}"; then
		printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n' "${oid%% *}" "$(wc -c <"$input")"
	elif [[ $1 == smudge && $(head -c 200 "$input" | tr -d '\0\r') =~ ^version\ [^[:space:]]+.oid\ sha256:([0-9a-f]{64}) ]] && lfs_object "${BASH_REMATCH[1]}"; then
		cat "$object"
	else
		cat "$input"
	fi
}
