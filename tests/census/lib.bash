# shellcheck shell=bash
# Sourced by every workload of scripts/census, which gives it an empty folder, $PORT and, unless bare, $SELFWATCH.
# A workload watches one command, prints the same on every run, and ends with status 0. Most repeat a checked piece of
# work for $BUSY seconds, so that they last as long on any machine.
set -euo pipefail
export BUSY=7 IDLE=5
export URL=http://127.0.0.1:$PORT
as_user=()
wrapper=()
[[ -z $SELFWATCH ]] || wrapper=("$SELFWATCH" -q -o "${PWD%/*}/output")

watched() {
    "${as_user[@]}" "${wrapper[@]}" "$@"
}

# For programs that refuse to run as root.
leave_root() {
    if ((EUID == 0)); then
        chown -R nobody ..
        as_user=(setpriv --reuid nobody --regid nogroup --clear-groups)
    fi
}

start_server() {
    "${as_user[@]}" "${wrapper[@]}" "$@" &
    server=$!
}

# stop_server [SIGNAL]: the server must end with status 0, or by that signal.
stop_server() {
    local signal=${1:-TERM} status=0
    kill -s "$signal" "$server"
    wait "$server" || status=$?
    echo "server ended with $status"
    ((status == 0 || status == 128 + $(kill -l "$signal")))
}

# await COMMAND...: retries until the command succeeds.
await() {
    for _ in {1..400}; do
        "$@" >/dev/null 2>&1 && return
        sleep 0.1
    done
    "$@"
}

# again COMMAND...: repeats the command for $BUSY seconds.
again() {
    local end=$((${EPOCHREALTIME/./} + BUSY * 1000000))
    while ((${EPOCHREALTIME/./} < end)); do
        "$@" || return
    done
}
export -f again

# load_http PATH CONNECTIONS [WRK OPTIONS...]: prints the page's checksum, and fails unless wrk is served well.
load_http() {
    curl -fsS "$URL$1" | cksum
    wrk -t 1 -c "$2" -d "$BUSY" --timeout 30s "${@:3}" "$URL$1" >wrk.log
    grep -qE '^ +[1-9][0-9]* requests in' wrk.log
    ! grep -E 'Non-2xx|Socket errors' wrk.log
}

await_http() {
    await curl -sS "$URL/"
}

# text LINES: the same log-like text every time.
text() {
    mawk -v lines="$1" 'BEGIN { for (i = x = 1; i <= lines; i++) { x = x * 48271 % 2147483647
        printf "%d user%d GET /item/%d %d\n", i, x % 5003, x % 100003, x % 977 } }'
}

# round_trip 'PACK' 'UNPACK': streams text through both for $BUSY seconds, watching the first.
round_trip() {
    text 100000 >input
    mkfifo copy
    cksum <copy >sent &
    # shellcheck disable=SC2086
    again cat input | tee copy | watched $1 | $2 | cksum >received
    wait $!
    cmp sent received
}

# c_functions COUNT: source that gives an optimizer work.
c_functions() {
    for ((i = 0; i < $1; i++)); do
        echo "int f$i(int *a, int n) { int s = $i; for (int i = 0; i < n; i++) for (int j = 0; j < 8; j++)" \
            "s += a[i + j] * (j ^ $i) + (s >> 3); return s; }"
    done
}

start_redis() {
    start_server redis-server --port 0 --unixsocket "$PWD/socket" --save '' --logfile log "$@"
    await redis-cli -s socket ping
}

start_postgres() {
    local versions=(/usr/lib/postgresql/*/bin)
    export PATH=${versions[-1]}:$PATH PGHOST=$PWD PGUSER=census PGDATABASE=postgres
    leave_root
    "${as_user[@]}" initdb -N -A trust -U census data >/dev/null
    start_server postgres -D data -k "$PWD" -c listen_addresses= 2>log
    await pg_isready
}

start_mariadb() {
    leave_root
    "${as_user[@]}" mkdir data
    start_server mariadbd --no-defaults --datadir="$PWD/data" --socket="$PWD/socket" --skip-networking \
        --skip-grant-tables 2>log
    await sql 'create database sbtest'
}

sql() {
    mariadb --no-defaults -S socket -Ne "$1"
}

# start_nginx 'SERVER DIRECTIVES': serves the workload's folder with two workers.
start_nginx() {
    cat >nginx.conf <<END
daemon off; worker_processes 2; pid pid;
events { worker_connections 1024; }
http {
    access_log access.log;
    client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
    server { listen 127.0.0.1:$PORT; root .; $1 }
}
END
    start_server nginx -p "$PWD" -c nginx.conf -e error.log
    await_http
}
