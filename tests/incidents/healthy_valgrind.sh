#!/bin/bash
# valgrind's tools find nothing in a clean program, whether valgrind is the program or a watched shell's child.
# schedule: busy
# EXPECT no crash
# EXPECT recordings 0
# shellcheck source=tests/incidents/lib.bash
source "$(dirname "$0")/lib.bash"

watched 40 valgrind -q --error-exitcode=9 --leak-check=full sleep 1.2 || exit
# shellcheck disable=SC2016
watched 90 sh -ec 'for tool in memcheck helgrind callgrind; do valgrind -q --tool=$tool --error-exitcode=9 sleep 1.2; done'
