#!/bin/bash
# Small SQLite transactions in a write-ahead log, a hundred a second.
# programs: python3
# cores: 0
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
watched python3 - <<'END'
import sqlite3, time
database = sqlite3.connect("data.db")
database.executescript("pragma journal_mode = wal; create table t (a, b)")
for i in range(1000):
    with database:
        database.execute("insert into t values (?, ?)", (i, "x" * 200))
    time.sleep(0.01)
print(database.execute("select sum(a) from t").fetchone())
END
