"""Runs the programs of tests/harmless/, watched in one way. Each must print "ok" and exit with 0.

usage: run_harmless.py default|profiled|thread-timers|sigprof|no-internals|unwatched [NAME...]
"""
import contextlib
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import harness

LIMIT_S = 15


def every_event():
    return ",".join(re.findall(r"^\s*X\(\w+,\s*(\w+),", (harness.SOURCE / "agent/abi/events.h").read_text(), re.M))


WAYS = {
    "default": [],
    "profiled": ["--profile", every_event()],
    "thread-timers": ["--profile", every_event(), "--cpu-timer", "thread"],
    "sigprof": ["--profile", every_event(), "--cpu-timer", "thread", "--cpu-sample-signal", "SIGPROF"],
    "no-internals": ["--glibc-internals", "no"],
    "unwatched": None,
}
# Only glibc's single-threaded flag, or a change to stdio's table of functions, hides the watcher from these.
NEED_INTERNALS = {"counts_its_threads", "fork_in_signal_handler", "callback_shares_the_program"}


def problem(name, options):
    with tempfile.TemporaryDirectory(prefix="selfwatch-test-", ignore_cleanup_errors=True) as scratch:
        Path(scratch).chmod(0o777)  # some programs drop their privileges
        output = Path(scratch, "out")
        wrapper = [] if options is None else [harness.SELFWATCH, "-o", output, *options, "--"]
        run = harness.Run([*wrapper, harness.BUILD / "tests/harmless" / name], output, stdin=subprocess.DEVNULL)
        with contextlib.suppress(subprocess.TimeoutExpired):
            run.wait(LIMIT_S)
        status = run.status
        run.kill()
        if status is None:
            return f"hung\n{run.stderr}"
        if status != 0 or run.stdout != "ok\n":
            return f"status {status}: {run.stdout[:200]}\n{run.stderr}"
        if wrapper and not any(output.glob("recordings/*.swr")):
            return f"left no recording, so it was not watched\n{run.stderr}"
        return None


def main(way, *names):
    names = names or sorted(source.stem for source in (harness.SOURCE / "tests/harmless").glob("[!.]*.c*"))
    names = [name for name in names if way != "no-internals" or name not in NEED_INTERNALS]
    failed = 0
    for name in names:
        if text := problem(name, WAYS[way]):
            failed += 1
            print(f"{name}: {text.strip()}", flush=True)
    print(f"{len(names) - failed} passed, {failed} failed")
    return bool(failed) or not names


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] and sys.argv[1] in WAYS else __doc__)
