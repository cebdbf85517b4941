/* Helpers of the programs that misbehave in a known way. The tests find a line by the comment at its end. */
#pragma once
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Keeps a function a frame of its own, under its own name. */
#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

/* A program that a failed test leaves behind ends by itself. */
static inline void limit_lifetime(void)
{
    alarm(120);
}

static inline void sleep_ms(long ms)
{
    struct timespec left = {ms / 1000, ms % 1000 * 1000000};
    while (nanosleep(&left, &left) != 0)
        continue;
}

static inline pthread_t start_thread(const char *name, void *(*body)(void *), void *argument)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, body, argument) != 0)
        abort();
    pthread_setname_np(thread, name);
    return thread;
}

static inline int mode_is(int argc, char **argv, const char *mode)
{
    return argc > 1 && strcmp(argv[1], mode) == 0;
}
