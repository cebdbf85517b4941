#!/bin/bash
# After 3 s, two Python threads take two threading.Lock in opposite orders, and the main thread joins them. Those
# locks are semaphores, which have no owner, so all that can be said is that every thread waits for good.
# schedule: sleeps
# EXPECT status 124
# EXPECT stall under PyThread_acquire_lock_timed
# shellcheck source=tests/incidents/lib.bash
source "$(dirname "$0")/lib.bash"

watched 12 /usr/bin/python3 -c '
import threading, time

a, b, both = threading.Lock(), threading.Lock(), threading.Barrier(2)

def transfer(source, target):
    with source:
        both.wait()
        with target:
            pass

time.sleep(3)
threads = [threading.Thread(target=transfer, args=pair) for pair in ((a, b), (b, a))]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()'
