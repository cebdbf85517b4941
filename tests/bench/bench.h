/* What the benchmark's programs share. */
#pragma once
#include <stdint.h>

#include "tests/programs/subject.h"

static inline uint64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static inline void require(int holds, const char *what)
{
    if (!holds) {
        perror(what);
        abort();
    }
}

static inline long number_argument(int argc, char **argv, int index)
{
    require(index < argc, "an argument is missing");
    return strtol(argv[index], NULL, 10);
}

/* Keeps the compiler from removing an allocation. */
static inline void *used(void *block)
{
    __asm__ volatile("" : : "r"(block) : "memory");
    return block;
}
