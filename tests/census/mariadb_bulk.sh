#!/bin/bash
# MariaDB building and dropping indexed tables.
# programs: mariadbd mariadb
# cores: 1
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
start_mariadb
again sql 'use sbtest; create or replace table t (a int primary key, h char(32), key (h))
    select seq a, md5(seq) h from seq_1_to_100000; select count(distinct left(h, 3)) from t' | uniq
stop_server TERM
