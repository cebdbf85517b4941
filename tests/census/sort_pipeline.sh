#!/bin/bash
# A pipeline that edits, sorts and counts a stream of log lines.
# programs: sort gawk sed
# cores: 1
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
text 100000 >input
cat >count.sh <<'END'
again cat input | sed -E 's|/item/([0-9]+)|\1|' | gawk '{ print $2, $4 % 100 }' | sort -S 32M | uniq | cksum
END
watched bash -o pipefail count.sh
