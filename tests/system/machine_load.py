"""Measures, without selfwatch, when the machine had too few CPUs: the only time that a healthy program may pause.

A process of its own takes the samples, so that a test which holds Python's lock cannot make them late.
"""
import atexit
import functools
import os
import select
import subprocess
import sys
import tempfile
import time

TICK_S = 0.02
LATE_S = 0.06


def runnable_and_stolen():
    """The number of other tasks that want a CPU, and the seconds that a hypervisor has taken from all CPUs."""
    with open("/proc/stat") as file:
        rows = {words[0]: words[1:] for words in map(str.split, file)}
    return int(rows["procs_running"][0]) - 1, int(rows["cpu"][7]) / os.sysconf("SC_CLK_TCK")


def sample(began):
    """Prints each tick's start, end and seconds of overload, until standard input ends."""
    cpus, (_, stolen_before) = len(os.sched_getaffinity(0)), runnable_and_stolen()
    while not select.select([sys.stdin], [], [], TICK_S)[0]:
        (runnable, stolen), now = runnable_and_stolen(), time.time()
        span = now - began
        print(began, now, span if runnable > cpus or span > LATE_S else min(span, stolen - stolen_before), flush=True)
        began, stolen_before = now, stolen


@functools.cache
def start():
    """Starts sampling, once, and returns the file that the samples go to."""
    log = tempfile.TemporaryFile()
    sampler = subprocess.Popen([sys.executable, "-IS", __file__, str(time.time())], stdin=subprocess.PIPE, stdout=log)
    atexit.register(log.close)
    atexit.register(sampler.wait)
    atexit.register(sampler.terminate)
    return log


def ticks():
    descriptor = start().fileno()
    lines = os.pread(descriptor, os.fstat(descriptor).st_size, 0).split(b"\n")[:-1]
    return [tuple(map(float, line.split())) for line in lines]


def overloaded_seconds(samples, began, ended):
    """How much of the time between two readings of time.time() the machine was overloaded."""
    return sum(min(overload, min(end, ended) - max(begin, began))
               for begin, end, overload in samples if begin < ended and end > began)


if __name__ == "__main__":
    sample(float(sys.argv[1]))
