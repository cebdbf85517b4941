#!/bin/bash
# pigz compressing a stream in four threads.
# programs: pigz
# cores: 1
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
round_trip 'pigz -p 4' 'gzip -d'
