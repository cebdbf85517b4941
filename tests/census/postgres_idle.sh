#!/bin/bash
# PostgreSQL with one session that waits for another's lock.
# programs: pg_ctlcluster psql
# cores: 0
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
start_postgres
psql -qc 'create table t (a int)'
psql -qc 'begin; lock t; select pg_sleep(12); commit' >/dev/null &
sleep 1
psql -Atc 'select count(*) from t'
wait $!
stop_server INT
