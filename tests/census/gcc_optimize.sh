#!/bin/bash
# GCC optimizing one large file.
# programs: gcc
# cores: 1
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
c_functions 600 >large.c
watched bash -c 'again gcc -O3 -c large.c'
cksum large.o
