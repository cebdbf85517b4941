#!/bin/bash
# Three quarters of the CPU time goes to threads that each live for less than a sampling period.
# schedule: core
# EXPECT cpu blames resize_image
# EXPECT cpu under resize_image
# shellcheck source=tests/incidents/lib.bash
source "$(dirname "$0")/lib.bash"

cat >thumbs.c <<'SRC'
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>
volatile unsigned long pixel;
static double now(void) { struct timespec t; clock_gettime(CLOCK_MONOTONIC, &t); return t.tv_sec + t.tv_nsec / 1e9; }
#define WORK(seconds) for (double end = now() + seconds; now() < end;) for (int i = 0; i < 2000; i++) pixel += i
__attribute__((noinline)) void *resize_image(void *unused) { WORK(.0006); return NULL; }
__attribute__((noinline)) void write_index(void) { WORK(.0002); }
int main(void) {
    sleep(2);
    for (double end = now() + 12; now() < end;) {
        pthread_t job;
        pthread_create(&job, NULL, resize_image, NULL);
        pthread_join(job, NULL);
        write_index();
    }
    struct timespec own, all;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &own); clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &all);
    printf("main %.1f s of %.1f s\n", own.tv_sec + own.tv_nsec / 1e9, all.tv_sec + all.tv_nsec / 1e9);
}
SRC
gcc -O2 -g -pthread -o thumbs thumbs.c || exit
watched 30 ./thumbs
