# Process 1 of a sandbox. Nothing inside can kill it, and when its input ends,
# so does every other process.
#
# Requests on standard input:  run ID STDIN STDERR | poll ID | forget ID | kill ID | purge
# Replies on standard output:  0 ready | ID started | ID exited CODE | ID killed
#
# $1 is the directory of each command's files and $2 the limit on processes.
# Only builtins are used, so that a full process table stops no request.

files=$1 max_processes=$2
declare -A groups
signals=(HUP INT QUIT TERM USR1 USR2 PIPE ALRM TSTP TTIN TTOU)
trap : "${signals[@]}"
set -m

# The script stays off the command line, which is short and which pkill -f reads.
launcher='{ echo 1000 >/proc/self/oom_score_adj; } 2>&-; IFS= read -r -d "" -u 3; exec 3<&-; eval "$REPLY"'

# run ID STDIN STDERR. ID.job holds the environment, an empty entry, then the script.
run() {
	set +m
	trap : "${signals[@]}"
	exec 4>&1 3<"$files/$1.job" >"$files/$1.out" 2>"$files/$1.$3" <"${2/#in/$files/$1.in}"
	echo "$1 started" >&4
	exec 5>&2 2>/dev/null
	(
		# Linux ignores the limit on file locks, but every descendant inherits
		# it, whatever its session or parent: it serves as a tag.
		ulimit -x "$1"
		ulimit -c 0
		ulimit -u "$max_processes"
		while IFS= read -r -d '' -u 3 && [[ $REPLY ]]; do export -- "$REPLY"; done
		exec -a bash /bin/bash -c "$launcher" 2>&5 4>&- 5>&-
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

stop() {
	kill -KILL -- "-${groups[$1]}"
	kill_tagged "$1"
	echo "$1 killed"
}

# Whoever started the host's program may have left descriptors open in it.
for descriptor in /proc/self/fd/*; do
	descriptor=${descriptor##*/}
	((descriptor > 2)) && exec {descriptor}>&-
done

echo "0 ready"
exec 2>/dev/null
while :; do
	# A status above 128 means only that a signal interrupted the read.
	read -r request id stdin stderr || { (($? > 128)) && continue; exit; }
	case $request in
	run)
		run "$id" "$stdin" "$stderr" &
		groups[$id]=$!
		disown
		;;
	poll) kill -0 "${groups[$id]}" || echo "$id exited 137" ;;
	forget) unset "groups[$id]" ;;
	kill) stop "$id" ;;
	purge) kill -KILL -1 ;;
	esac
done
