#!/bin/bash
# A batch job uses a whole core from its start to its end. Its profile is worth keeping, but nothing is wrong.
# schedule: core
# EXPECT no problem
# EXPECT cpu under sqlite3VdbeExec
# shellcheck source=tests/incidents/lib.bash
source "$(dirname "$0")/lib.bash"

watched 60 /usr/bin/python3 -c '
import sqlite3
sqlite3.connect(":memory:").execute(
    "with recursive c(x) as (select 1 union all select x + 1 from c where x < 50000000) select count(*) from c")'
