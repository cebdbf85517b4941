#!/bin/bash
# A burst of allocation ends just short of alloc.for. The modest allocation that follows has no part in it.
# schedule: sleeps
# EXPECT no alloc
# shellcheck source=tests/incidents/lib.bash
source "$(dirname "$0")/lib.bash"

cat >index.c <<'SRC'
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
void *volatile block;
static double now(void) { struct timespec t; clock_gettime(CLOCK_MONOTONIC, &t); return t.tv_sec + t.tv_nsec / 1e9; }
__attribute__((noinline)) void build_index(void) { for (int i = 0; i < 100; i++) free(block = malloc(110000)); }
__attribute__((noinline)) void serve_request(void) { free(block = malloc(100000)); }
int main(void) {
    for (double end = now() + 2.9; now() < end; usleep(10000)) build_index();
    for (double end = now() + 8; now() < end; usleep(10000)) serve_request();
}
SRC
gcc -O1 -g -o index index.c || exit
watched 30 ./index
