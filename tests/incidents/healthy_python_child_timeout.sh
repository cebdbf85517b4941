#!/bin/bash
# subprocess.run(timeout=) ends its own child with SIGKILL and reaps it, as it is meant to.
# schedule: sleeps
# EXPECT no crash
# shellcheck source=tests/incidents/lib.bash
source "$(dirname "$0")/lib.bash"

watched 40 /usr/bin/python3 -c '
import contextlib, subprocess

with contextlib.suppress(subprocess.TimeoutExpired):
    subprocess.run(["sleep", "30"], timeout=3)'
