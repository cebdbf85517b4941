#!/bin/bash
# PostgreSQL filling a table, indexing it, and running joins and sorts in one session.
# programs: pg_ctlcluster psql
# cores: 1
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
start_postgres
psql -qc 'create table t as select g, md5(g::text) h from generate_series(1, 300000) g' -c 'create index on t (h)'
echo 'select count(distinct left(a.h, 4)) from t a join t b on a.g = b.g + 1' >query.sql
pgbench -n -f query.sql -T "$BUSY" >/dev/null
psql -Atf query.sql
stop_server INT
