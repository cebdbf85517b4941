# shellcheck shell=bash
# Sourced by every incident script: a scratch directory to work in, and ways to run a program under $WRAP.
set -u
read -ra wrapper <<<"${WRAP:-}"
scratch=$(mktemp -d)
server=
trap '[[ -z $server ]] || kill "$server" 2>/dev/null; rm -rf "$scratch"' EXIT
cd "$scratch" || exit

# watched SECONDS PROGRAM...: runs the program for at most that long.
watched() {
    timeout -k 2 "$1" "${wrapper[@]}" "${@:2}"
}

start_server() {
    timeout -k 2 40 "${wrapper[@]}" "$@" &
    server=$!
}

# Waits for the server to end, and returns its status.
finish_server() {
    local pid=$server
    server=
    wait "$pid"
}

redis() {
    redis-cli -s "$scratch/socket" "$@"
}

start_redis() {
    start_server redis-server --port 0 --unixsocket "$scratch/socket" --save '' --dir "$scratch" --logfile log "$@"
    for _ in {1..100}; do
        redis ping >/dev/null 2>&1 && return
        sleep 0.1
    done
    echo "redis did not start" >&2
    exit 1
}

stop_redis() {
    redis shutdown nosave
    finish_server
}
