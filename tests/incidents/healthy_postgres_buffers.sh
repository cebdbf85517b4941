#!/bin/bash
# PostgreSQL serves 10 clients for 20 s. Each backend touches more and more of one shared mapping of a fixed size.
# schedule: sleeps
# suite: slow
# EXPECT no leak
# EXPECT recordings 10
# shellcheck source=tests/incidents/lib.bash
source "$(dirname "$0")/lib.bash"

programs=(/usr/lib/postgresql/*/bin)
PATH=${programs[-1]}:$PATH
export PGHOST=$scratch PGUSER=postgres
# PostgreSQL refuses to run as root.
user=()
((EUID)) || user=(unshare --map-user=65534 --map-group=65534)
wrapper=("${user[@]}" "${wrapper[@]}")

"${user[@]}" initdb -D db -U postgres -A trust -N >/dev/null || exit
start_server postgres -D db -k "$scratch" -c listen_addresses=
for _ in {1..100}; do
    pg_isready -q && break
    sleep 0.1
done
pgbench -i -s 5 -q && pgbench -S -c 10 -R 800 -T 20 || exit
kill -INT "$(head -1 db/postmaster.pid)"
finish_server
