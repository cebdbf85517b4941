#!/bin/bash
# Python gains 10 MB/s for 14 s that malloc never sees: small objects in pymalloc's arenas, which it maps itself.
# They form a chain, so that no growing list is reallocated.
# schedule: sleeps
# EXPECT leak under _PyEval_EvalFrameDefault
# EXPECT leak mentions mmap
# shellcheck source=tests/incidents/lib.bash
source "$(dirname "$0")/lib.bash"

watched 40 /usr/bin/python3 -c '
import gc, time

gc.disable()
head = None

def remember():
    global head
    head = (head, bytes(400))

time.sleep(2)
for _ in range(140):
    for _ in range(2000):
        remember()
    time.sleep(0.1)
'
