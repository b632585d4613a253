# Starts or stops one service, inside the sandbox. Calls of its functions are appended.
#
# Each family has a function that runs its server, and may have one that makes an empty
# data directory and one for when the server is ready. The settings are on standard input.

set -e
# The repository's variables are for its clients.
unset "${!PG@}" "${!MYSQL@}" "${!MARIADB@}" LANGUAGE LC_ALL LC_MESSAGES LD_LIBRARY_PATH
family=$AGENTFIX_FAMILY program=$AGENTFIX_PROGRAM port=$AGENTFIX_PORT
bin=${program%/*}
data=$HOME/.agentfix-services/$family-$port
run=/tmp/.agentfix-services/$family-$port
export PATH=$bin:/usr/bin:/bin:$PATH LANG=C.UTF-8

erase() {
	rm -rf "$data" "$data.made"
}

start() {
	mkdir -p "$run" "${data%/*}"
	cd "$run"
	cat >settings
	local new=
	if [[ ! -f $data.made ]]; then
		new=true
		erase
		mkdir -m 700 "$data"
		"create_$family" >log 2>&1 || fail
	fi
	: >log
	"run_$family" </dev/null >>log 2>&1 &
	echo $! >pid
	shopt -s nocasematch
	until [[ $(<log) =~ ready\ (to\ accept|for)\ connections ]]; do
		kill -0 $! 2>/dev/null || fail
		sleep 0.02
	done
	"ready_$family"
	[[ ! $new ]] || : >"$data.made"
}

# stop has nothing to do if the repository's own command has stopped the server.
stop() {
	local pid signal=TERM
	pid=$(<"$run/pid")
	[[ $family != postgres ]] || signal=INT # It would wait for its clients otherwise.
	kill "-$signal" "$pid" 2>/dev/null || return 0
	while kill -0 "$pid" 2>/dev/null; do sleep 0.02; done
}

fail() {
	tail -n 40 log
	exit 1
}

# link_socket SOCKET PATH... lets clients find a socket where they were built to look.
link_socket() {
	local path
	for path in "${@:2}"; do
		ln -s "$1" "$path" 2>/dev/null || true # Another service, or another path to the same directory, came first.
	done
}

create_postgres() {
	local init=(initdb -D "$data" -U postgres -A trust -E UTF8 --no-sync) method=trust
	# Every sandbox copies the segment that it writes to.
	[[ $(initdb --help) != *--wal-segsize* ]] || init+=(--wal-segsize=1)
	# Text sorts as in the usual image, where the system allows.
	"${init[@]}" --locale=en_US.UTF-8 || "${init[@]}" --locale=C.UTF-8 --locale-provider=icu --icu-locale=en-US ||
		"${init[@]}" --locale=C.UTF-8 || "${init[@]}" --locale=C || return
	[[ $AGENTFIX_HAS_PASSWORD == false ]] || method=md5
	printf 'local %s all trust\n' all replication >"$data/pg_hba.conf"
	printf "host %s all all $method\n" all replication >>"$data/pg_hba.conf"
}

run_postgres() {
	rm -f "$data/postmaster.pid"
	chmod 700 "$data"
	exec "$program" -D "$data" -p "$port" -h '*' -k /tmp -c fsync=off -c full_page_writes=off -c lc_messages=C
}

ready_postgres() {
	link_socket "/tmp/.s.PGSQL.$port" {/run,/var/run}/postgresql/".s.PGSQL.$port"
	[[ ! $new ]] || psql -X -q -v ON_ERROR_STOP=1 -h /tmp -p "$port" -U postgres -f settings
}

# Small files start sooner, since every sandbox copies those that it opens for writing.
mysql_options=(--no-defaults --datadir="$data" --innodb-use-native-aio=0 --innodb-flush-log-at-trx-commit=2 --innodb-doublewrite=0
	--loose-innodb-log-file-size=16M --loose-innodb-redo-log-capacity=16M --loose-skip-log-bin --character-set-server=utf8mb4)

create_mysql() {
	if [[ $program == */mariadbd ]]; then
		mariadb-install-db "${mysql_options[@]}" --auth-root-authentication-method=normal --skip-test-db
	else
		"$program" "${mysql_options[@]}" --initialize-insecure
	fi
}

run_mysql() {
	exec "$program" "${mysql_options[@]}" --port="$port" --socket="$run/socket" --pid-file="$run/own-pid" --loose-mysqlx=OFF \
		${new:+--init-file="$run/settings"}
}

ready_mysql() {
	link_socket "$run/socket" /tmp/mysql.sock {/run,/var/run}/mysqld/mysqld.sock
}

create_redis() { :; }

run_redis() {
	exec "$program" "$run/settings" --port "$port" --dir "$data" --protected-mode no --save 86400 1
}

ready_redis() { :; }
