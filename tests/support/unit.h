/* cmocka, with what it needs before it, and seeded choices for property tests. */
#pragma once
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdlib.h>
#include <string.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

/* A number in [0, limit). */
static inline uint32_t pick(unsigned *seed, size_t limit)
{
    return (uint32_t)((size_t)rand_r(seed) % limit);
}
