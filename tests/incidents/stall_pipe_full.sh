#!/bin/bash
# A script reads its child's stdout to the end before its stderr, and the child fills the stderr pipe. Both hang.
# schedule: sleeps
# suite: slow
# EXPECT status 124
# EXPECT io mentions pipe report_progress python3
# shellcheck source=tests/incidents/lib.bash
source "$(dirname "$0")/lib.bash"

cat >upgrade.c <<'SOURCE'
#include <stdio.h>

int steps;

__attribute__((noinline)) void report_progress(void)
{
    fprintf(stderr, "step %d: nothing to migrate here\n", steps);
    steps++;
}

int main(void)
{
    while (steps < 20000)
        report_progress();
}
SOURCE
cat >deploy.py <<'SOURCE'
from subprocess import PIPE, Popen

child = Popen(["./upgrade"], stdout=PIPE, stderr=PIPE)
print(child.stdout.read(), child.stderr.read())
SOURCE
gcc -O2 -g -o upgrade upgrade.c || exit
watched 13 /usr/bin/python3 deploy.py
