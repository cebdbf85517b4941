#!/bin/bash
# rsync copying a tree at a limited rate.
# programs: rsync
# cores: 0
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
mkdir source
text 300000 | split -l 1000 - source/
watched rsync -a --bwlimit=1000 source/ copy/
diff -r source copy
