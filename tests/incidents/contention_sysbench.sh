#!/bin/bash
# Eight threads share one mutex, and each yields the CPU while it holds it. They make progress, so this is no
# deadlock. The holder is a static function of a stripped program, and is named by its offset.
# schedule: core
# EXPECT contention mentions sysbench+0x
# EXPECT no deadlock
# shellcheck source=tests/incidents/lib.bash
source "$(dirname "$0")/lib.bash"

watched 40 sysbench threads --threads=8 --thread-locks=1 --thread-yields=100 --time=12 run >/dev/null
