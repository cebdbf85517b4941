#!/bin/bash
# zsh starting jobs, waiting for some and killing others.
# programs: zsh
# cores: 0
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
cat >jobs.zsh <<'END'
for signal in TERM KILL HUP TERM; do
    sleep 60 &
    sleep 2
    kill -$signal $!
    wait $!
    echo $signal $?
done
timeout 2 tail -f /dev/null
echo timeout $?
END
watched zsh -f jobs.zsh
