# What agentfix does with the checkout, inside the sandbox. One call of a function is appended.
#
# Nothing here reads the checkout's .git, which is the model's to change. It
# uses a private one, whose index only saves hashing every file again.
#
# AGENTFIX_COMMIT is what the files were laid out from, and AGENTFIX_OBJECTS has its objects.

set -e
unset "${!GIT_@}" XDG_CONFIG_HOME TAR_OPTIONS
private=$HOME/.agentfix
export PATH=/usr/bin:/bin:$PATH HOME=$private LC_ALL=C GIT_CONFIG_NOSYSTEM=1

# make_git_dir DIR
make_git_dir() {
	[[ -d $1/objects/info && -d $1/info && -d $1/refs/heads ]] || mkdir -p "$1/objects/info" "$1/info" "$1/refs/heads"
	echo "$AGENTFIX_OBJECTS" >"$1/objects/info/alternates"
	printf %s "$AGENTFIX_ATTRIBUTES" >"$1/info/attributes"
	use_lfs "$1"
}

use_private_git() {
	make_git_dir "$private"
	echo "$AGENTFIX_COMMIT" >"$private/HEAD"
	printf '[include]\n\tpath = lfs-config\n' >"$private/config"
	export GIT_DIR=$private GIT_WORK_TREE=$PWD
	[[ -f $private/index ]] || git read-tree HEAD
}

# move_to COMMIT BASE writes only the files that differ, so the rest stay fresh
# to build tools. Standard input has the commits at which history is cut off, a
# NUL, then the tags.
move_to() {
	use_private_git
	[[ $1 == "$AGENTFIX_COMMIT" ]] || git read-tree --reset -u HEAD "$1"
	hand_over

	make_git_dir "$PWD/.git"
	cp "$private/index" .git/index
	[[ -f .git/config ]] || printf '[core]\n\tbare = false\n[user]\n\tname = agentfix\n\temail = agentfix@localhost\n[include]\n\tpath = lfs-config\n' >.git/config
	local cut_off
	IFS= read -r -d '' cut_off
	[[ -z $cut_off ]] || printf %s "$cut_off" >.git/shallow
	[[ ! -f .git/refs/heads/agentfix ]] || rm .git/refs/heads/agentfix
	echo "ref: refs/heads/agentfix" >.git/HEAD
	{
		echo "$1 refs/heads/agentfix"
		[[ -z $AGENTFIX_BRANCH ]] || echo "$2 refs/remotes/origin/$AGENTFIX_BRANCH"
		[[ -z $AGENTFIX_BRANCH || $AGENTFIX_BRANCH/ == agentfix/* ]] || echo "$2 refs/heads/$AGENTFIX_BRANCH"
		cat
	} >.git/packed-refs
}

# find_among EXPRESSION... applies find to each of the paths on standard input, and lists no directory.
find_among() {
	# shellcheck disable=SC2016
	xargs -0 bash -c 'paths=("${@:$0+1}"); ((${#paths[@]} == 0)) || find "${paths[@]/#/./}" -maxdepth 0 "${@:1:$0}"' "$#" "$@"
}

# doubt_recent has git look into each file that has changed since the index did, as its own test goes by whole seconds.
doubt_recent() {
	git ls-files -z | find_among -cnewer "$private/index" -print0 >"$private/recent" || true
	[[ ! -s $private/recent ]] || { git update-index --force-remove -z --stdin <"$private/recent" && git read-tree --reset HEAD; } || rm -f "$private/index"{,.lock}
}

# list_changes OPTION... prints the paths that may differ from the commit. The options are those of git status.
list_changes() {
	use_private_git
	doubt_recent 2>/dev/null
	[[ -f $private/index ]] || git read-tree HEAD
	local status=(git status --porcelain -z --no-renames "$@")
	# Git gives up, having printed nothing, on a damaged index or submodule.
	"${status[@]}" --ignore-submodules=untracked || {
		rm -f "$private/index" "$private/index.lock"
		git read-tree HEAD
		"${status[@]}" --ignore-submodules=all
	}
}

# read_files prints an archive of those of the paths on standard input that can be read.
read_files() {
	COPYFILE_DISABLE=1 tar -cf - --no-recursion --null -T - || exit $(($? > 2 ? $? : 0))
}

# restore puts back the paths on standard input.
restore() {
	use_private_git
	git checkout-index --force --index -z --stdin
}

# hand_over marks the moment from which a change to a file is its user's.
hand_over() {
	: >"$private/handed-over"
}

# list_touched prints the files, at or below the paths on standard input, that have changed since hand_over.
list_touched() {
	[[ -f $private/handed-over ]] || return 0
	# shellcheck disable=SC2016
	xargs -0 bash -c 'find "$@" \( -name .git -o -name node_modules -o -name site-packages -o -name __pycache__ \) -prune -o -type f -cnewer "$0" -print0' \
		"$private/handed-over" || true
}

# renew_line_endings writes again the files whose line endings are not what their attributes now ask for.
renew_line_endings() {
	use_private_git
	local row
	git ls-files --eol -z | while IFS= read -r -d '' row; do
		case ${row%%$'\t'*} in
		"i/lf "*"w/crlf "*eol=crlf*) ;;
		"i/lf "*"w/crlf "* | "i/lf "*"w/lf "*eol=crlf*)
			rm "./${row#*$'\t'}"
			printf '%s\0' "${row#*$'\t'}"
			;;
		esac
	done >"$private/renewed"
	restore <"$private/renewed"
	cp "$private/index" .git/index
}
