#!/bin/bash
# MariaDB, loaded, left idle, and then under sysbench's transactions from 8 clients.
# programs: mariadbd mariadb sysbench
# cores: 2
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
start_mariadb
oltp=(sysbench oltp_read_write --mysql-socket="$PWD/socket" --table-size=50000)
"${oltp[@]}" prepare >/dev/null
sleep "$IDLE"
"${oltp[@]}" --threads=8 --time="$BUSY" run >/dev/null
sql 'select count(*) from sbtest.sbtest1'
stop_server TERM
