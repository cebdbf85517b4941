#!/bin/bash
# tar and gzip writing to a reader that takes its time.
# programs: tar pv
# cores: 0
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
mkdir source
text 200000 | split -l 1000 - source/
watched bash -o pipefail -c 'tar c source | gzip -1 | { sleep 4; pv -qL 400k; } | tar tz | wc -l'
