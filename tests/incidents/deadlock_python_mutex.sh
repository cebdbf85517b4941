#!/bin/bash
# After 3 s, two Python threads take the mutexes of two SQLite connections in opposite orders. A third, "victim",
# queues behind them and is no part of the cycle. The main thread keeps beating, so the process looks alive.
# schedule: sleeps
# EXPECT status 124
# EXPECT deadlock culprits 2
# EXPECT deadlock under sqlite3_exec
# EXPECT deadlock mentions xfer-ab xfer-ba victim
# shellcheck source=tests/incidents/lib.bash
source "$(dirname "$0")/lib.bash"

watched 15 /usr/bin/python3 -c '
import ctypes, threading, time

PR_SET_NAME, READWRITE_CREATE_FULLMUTEX = 15, 0x10006
sqlite, libc = ctypes.CDLL("libsqlite3.so.0"), ctypes.CDLL(None)
a, b, both = ctypes.c_void_p(), ctypes.c_void_p(), threading.Barrier(2)
for db in a, b:
    sqlite.sqlite3_open_v2(b":memory:", ctypes.byref(db), READWRITE_CREATE_FULLMUTEX, None)

def transfer(name, source, target):
    libc.prctl(PR_SET_NAME, name)

    @ctypes.CFUNCTYPE(ctypes.c_int)
    def row():
        both.wait()
        return sqlite.sqlite3_exec(target, b"select 1", None, None, None)

    time.sleep(3)
    sqlite.sqlite3_exec(source, b"select 1", row, None, None)

def victim():
    libc.prctl(PR_SET_NAME, b"victim")
    time.sleep(4)
    sqlite.sqlite3_errmsg(a)

threading.Thread(target=transfer, args=(b"xfer-ab", a, b)).start()
threading.Thread(target=transfer, args=(b"xfer-ba", b, a)).start()
threading.Thread(target=victim).start()
while True:
    time.sleep(0.2)'
