#!/bin/bash
# A supervisor that kills the children that pass their time limit, and then waits for a signal.
# programs: python3
# cores: 0
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
watched python3 - <<'END'
import signal, subprocess
for _ in range(3):
    try:
        subprocess.run(["sleep", "60"], timeout=1.5)
    except subprocess.TimeoutExpired:
        print("timed out")
signal.signal(signal.SIGALRM, lambda *_: print("woken"))
signal.alarm(12)
signal.pause()
END
