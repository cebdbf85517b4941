#!/bin/bash
# SQLite filling, indexing and querying a table in a file.
# programs: sqlite3
# cores: 1
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
cat >round.sql <<'END'
drop table if exists t;
create table t as select value x, hex(value * 7919 % 100003) h from generate_series(1, 200000);
create index i on t (h);
select count(distinct h) from t where h like '%33%';
END
# A round's answer paces the next, or the pipe would hold minutes of work.
mkfifo answers
round() {
    cat round.sql
    read -r answer <&3
    echo "$answer" >>results
}
# shellcheck disable=SC2094
again round 3<answers | watched sqlite3 data.db >answers
uniq results
