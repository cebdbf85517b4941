#!/bin/bash
# PostgreSQL, loaded, left idle, and then under pgbench's transactions from 20 clients.
# programs: pg_ctlcluster pgbench
# cores: 2
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
start_postgres
pgbench -i -q -s 5 2>/dev/null
sleep "$IDLE"
pgbench -n -c 20 -T "$BUSY" >/dev/null
psql -Atc 'select (select sum(abalance) from pgbench_accounts) = (select sum(bbalance) from pgbench_branches)'
stop_server INT
