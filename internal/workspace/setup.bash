# What agentfix does around setup. It follows checkout.bash, whose variables it uses.
# shellcheck disable=SC2154

home=${private%/*}

used_files() {
	find_among '(' -anewer "$private/unread" -o ! -type d -cnewer "$private/began" ')' -print0
}

# begin_watch sets back the access time of the paths on standard input, so that
# a read shows. It fails if the file system would not record one.
begin_watch() {
	local probe=.git/agentfix-probe
	mkdir -p "$probe"
	echo 1 >"$probe/file"
	touch -t 200101010000 "$private/unread"
	touch -a -t 200001010000 "$probe" "$probe/file"
	cp -R "$probe" "$probe-copy" # Some file systems copy without reading.
	touch "$private/began"
	local seen
	seen=$(printf '%s\0' "$probe" "$probe/file" | used_files | tr '\0' ' ')
	rm -r "$probe" "$probe-copy"
	[[ $seen == "./$probe ./$probe/file " ]]

	# Asked for a version, git would otherwise read every file.
	git config core.trustctime false
	git update-index -q --refresh
	xargs -0 touch -ach -t 200001010000 --
	touch "$private/began"
	until [[ $private/later -nt $private/began ]]; do touch "$private/later"; done
}

# end_watch DIR... says which of the paths on standard input were used, and
# whether one of the directories has appeared in the home directory.
end_watch() {
	[[ -f $private/began && -f $private/unread ]]
	cat >"$private/watched"
	local path dir
	used_files <"$private/watched" | while IFS= read -r -d '' path; do printf 'read %s\0' "$path"; done
	find_among ! -type d -newer "$private/began" -print0 <"$private/watched" |
		while IFS= read -r -d '' path; do printf 'written %s\0' "$path"; done
	for dir; do
		[[ ! -d $home/$dir ]] || printf 'installed\0'
	done
	rm "$private"/{watched,unread,began,later}
	git config --unset core.trustctime || true
}

# backdate TIME makes a later edit of the paths on standard input look newer, even to tools that go by whole seconds.
backdate() {
	TZ=UTC0 xargs -0 touch -ch -t "$1"
}

# keep_in_home PATH... removes the rest of the home directory.
keep_in_home() {
	shopt -s dotglob nullglob
	prune "$home" "$@"
}

prune() {
	local dir=$1 entry name kept
	shift
	for entry in "$dir"/*; do
		name=${entry#"$home"/}
		for kept; do
			[[ $kept != "$name" ]] || continue 2
			if [[ $kept == "$name"/* && -d $entry && ! -L $entry ]]; then
				prune "$entry" "$@"
				continue 2
			fi
		done
		rm -rf "$entry" 2>/dev/null || { chmod -R u+rwX "$entry" && rm -rf "$entry"; }
	done
}

# forget_index removes the private index, which stands for another checkout.
forget_index() {
	rm -rf "$private"
}

# start_afresh undoes all that setup did.
start_afresh() {
	use_private_git
	git clean -qxdff
	git read-tree --reset -u HEAD
	keep_in_home "${private##*/}"
}
