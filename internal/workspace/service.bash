# Runs the command on standard input, and returns once its service should be ready.
#
# A command that ends is ready then, or has failed; but what it leaves running,
# as "server &" does, gets 10 seconds to listen. One that stays in the foreground
# cannot say, so it counts as ready when it listens on a port and has been quiet
# for 2 seconds, when it has been quiet for 10, or after 60.

listeners() { cat /proc/net/tcp /proc/net/tcp6 /proc/net/unix 2>/dev/null | grep -cE ' (0A|00010000) '; }
left_running() { grep -qs "AGENTFIX_SERVICE=$$" /proc/[0-9]*/environ; }

command=$(cat)
log=$(mktemp)
before=$(listeners)
AGENTFIX_SERVICE=$$ bash -ec "$command" </dev/null >"$log" 2>&1 &
service=$!

size= quiet_since=0 started=$SECONDS
while kill -0 "$service" 2>/dev/null; do
	now=$(wc -c <"$log")
	[[ $now == "$size" ]] || size=$now quiet_since=$SECONDS
	quiet=$((SECONDS - quiet_since))
	if ((quiet >= 10 || SECONDS - started >= 60)) || { ((quiet >= 2)) && (($(listeners) > before)); }; then
		exit 0
	fi
	sleep 0.05
done
tail -c 8192 "$log"
wait "$service" || exit

ended=$SECONDS
while ((SECONDS - ended < 10 && $(listeners) <= before)) && left_running; do
	sleep 0.05
done
