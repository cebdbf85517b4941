#!/bin/bash
# One of four Python threads backtracks in a regular expression for 7 s. The hot function is static in a stripped
# binary, so it must be shown as an offset and never as its exported neighbour, _PyBytes_Repeat.
# schedule: core
# EXPECT cpu under _PyEval_EvalFrameDefault
# EXPECT cpu not-under _PyBytes_Repeat
# EXPECT no leak deadlock
# shellcheck source=tests/incidents/lib.bash
source "$(dirname "$0")/lib.bash"

watched 40 /usr/bin/python3 -c '
import re, threading, time

def validate(text):
    return re.match(r"(a+)+$", text)

def worker(bad):
    for _ in range(60):
        validate("aaa")
        time.sleep(0.1)
    end = time.time() + 7
    while time.time() < end:
        validate("a" * 20 + "!") if bad else time.sleep(0.1)
    time.sleep(2)

for i in range(3):
    threading.Thread(target=worker, args=(i == 1,)).start()'
