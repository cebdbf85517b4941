#!/bin/bash
# tail and grep following a log that grows slowly.
# programs: tail grep
# cores: 0
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
touch log
for i in {1..100}; do
    echo "request $i" >>log
    sleep 0.1
done &
watched bash -c "tail -n +1 -f --pid $! log | grep -c 7"
