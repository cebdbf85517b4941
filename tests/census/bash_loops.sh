#!/bin/bash
# Bash computing with arrays and starting small commands.
# programs: bash
# cores: 1
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
cat >loops.sh <<'END'
round() {
    local -A seen
    for ((i = 0; i < 20000; i++)); do seen[k$((i * i % 1009))]+=x; done
    for i in {1..20}; do name=$(basename "/some/file$i"); done
    echo "${#seen[@]} $name"
}
again round
END
watched bash loops.sh | uniq
