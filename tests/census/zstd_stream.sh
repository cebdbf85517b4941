#!/bin/bash
# zstd compressing a stream.
# programs: zstd
# cores: 1
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
round_trip 'zstd -12' 'zstd -d'
