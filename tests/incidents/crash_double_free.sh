#!/bin/bash
# A block is freed twice. The first line gives the C library's own reason, and the function.
# schedule: sleeps
# EXPECT status 134
# EXPECT crash headline double free release_buffer
# shellcheck source=tests/incidents/lib.bash
source "$(dirname "$0")/lib.bash"

cat >codec.c <<'SOURCE'
#include <stdlib.h>
char *volatile buffer;
volatile int released;
__attribute__((noinline)) void release_buffer(void) { free(buffer); released++; }
int main(void) { buffer = malloc(40); release_buffer(); release_buffer(); }
SOURCE
gcc -O2 -g -o codec codec.c || exit 1
ulimit -c 0
watched 20 ./codec
