#!/bin/bash
# xz compressing a stream in two threads.
# programs: xz
# cores: 2
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
round_trip 'xz -T 2 -3' 'xz -d'
