#!/bin/bash
# tar and gzip feed a reader that pauses, as a pager or an upload would. Waiting for room in a pipe is flow control.
# schedule: sleeps
# EXPECT no problem
# shellcheck source=tests/incidents/lib.bash
source "$(dirname "$0")/lib.bash"

set -o pipefail
head -c 2M /dev/urandom >data
watched 30 sh -c 'tar cf - data | gzip -1' | {
    head -c 200000
    sleep 3
    cat
} | gzip -t
