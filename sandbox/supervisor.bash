# Process 1 of a sandbox. Nothing inside can kill it, and when its input ends,
# so does every other process.
#
# Request on standard input      Replies on standard output, after "0 ready"
#   run ID                         ID started, then ID exited CODE
#   poll ID                        ID exited 137, if that run was killed
#   forget ID
#   kill ID RUN_ID                 ID done
#   purge ID                       ID done
#   measure ID MAX_TASKS MAX_KB    ID done TASKS KB OOM_KILLS
#
# Only "run" forks, so a full process table keeps nothing from being killed.

# Bash sizes a table by the limit on processes that it starts with, to half a megabyte.
if (($# == 3)); then
	ulimit -Su 64
	exec "$BASH" -c "$BASH_EXECUTION_STRING" "$0" "$@" again
fi
ulimit -Su hard

files=$1 max_processes=$2 max_file_kb=$3
declare -A groups
signals=(HUP INT QUIT TERM USR1 USR2 PIPE ALRM TSTP TTIN TTOU)
trap : "${signals[@]}"
set -m
umask 022

# ID.in brings two frames of code, each after a line with its length, and then the command's input.
# The first sets the environment. The second connects the streams and leaves the script in REPLY.
# So the script stays off the command line, which is short and which pkill -f reads.
next_frame='TMOUT= read -r -u 3 && TMOUT= read -r -u 3 -N "$REPLY" || exit; eval "$REPLY"'
launcher='{ echo 1000 >/proc/self/oom_score_adj; } 2>&-; '$next_frame'; eval "$REPLY"'

run() {
	set +m
	trap : "${signals[@]}"
	# Standard error stays /dev/null until the command says where it goes.
	exec 4>&1 >"$files/$1.out" 3<"$files/$1.in" </dev/null || exit
	echo "$1 started" >&4
	(
		# Linux ignores the limit on file locks, but every descendant inherits
		# it, whatever its session or parent: it serves as a tag.
		ulimit -x "$1"
		ulimit -c 0
		ulimit -u "$max_processes"
		ulimit -f "$max_file_kb"
		eval "$next_frame"
		exec -a bash /bin/bash -c "$launcher" 4>&-
	)
	echo "$1 exited $?" >&4
}

# kill_tagged ID repeats until no process is left that could have forked meanwhile.
kill_tagged() {
	local pass process limits found
	for ((pass = 0; pass < 50; pass++)); do
		found=
		for process in /proc/[0-9]*; do
			limits=
			IFS= read -r -d '' limits <"$process/limits"
			[[ $limits =~ file\ locks\ +$1\  ]] && kill -KILL "${process#/proc/}" && found=1
		done
		[[ $found ]] || return
	done
}

# add_up PATTERN FILE... sets total to the sum of the numbers that the pattern captures.
add_up() {
	local file text number
	total=0
	for file in "${@:2}"; do
		text=
		IFS= read -r -d '' text <"$file"
		[[ $text && $text =~ $1 ]] || continue
		for number in "${BASH_REMATCH[@]:1}"; do ((total += number)); done
	done
}

measure() {
	local tasks=(/proc/[0-9]*/task/*) kb=0 total
	if ((${#tasks[@]} > 1 && ${#tasks[@]} <= $2)); then
		add_up 'RssAnon:[^0-9]*([0-9]+).*RssShmem:[^0-9]*([0-9]+)' /proc/[0-9]*/status
		# That counts shared pages once for each process. The fair count is slower.
		((total > $3)) && add_up 'Pss_Anon:[^0-9]*([0-9]+).*Pss_Shmem:[^0-9]*([0-9]+)' /proc/[0-9]*/smaps_rollup
		kb=$total
	fi
	add_up 'oom_kill ([0-9]+)' /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control
	echo "$1 done ${#tasks[@]} $kb $total"
}

# Whoever started the host's program may have left descriptors open in it.
for descriptor in /proc/self/fd/*; do
	descriptor=${descriptor##*/}
	((descriptor > 2)) && exec {descriptor}>&-
done

echo "0 ready"
exec 2>/dev/null
# The usual locale is loaded once here, or each run would load it on setting the environment.
LANG=C.UTF-8 :
while :; do
	# A status above 128 means only that a signal interrupted the read.
	read -r request id first second || { (($? > 128)) && continue; exit; }
	case $request in
	run)
		run "$id" &
		groups[$id]=$!
		disown
		;;
	poll) kill -0 "${groups[$id]}" || echo "$id exited 137" ;;
	forget) unset "groups[$id]" ;;
	kill)
		kill -KILL -- "-${groups[$first]}"
		kill_tagged "$first"
		echo "$id done"
		;;
	purge)
		kill -KILL -1
		kill_tagged '[0-9]+'
		echo "$id done"
		;;
	measure) measure "$id" "$first" "$second" ;;
	esac
done
