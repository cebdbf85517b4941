/* Small things that all of the agent uses. Context: signal. */
#pragma once
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#include "agent/arch/machine.h"

#define SW_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define SW_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define SW_INLINE static inline __attribute__((always_inline))
#define SW_OUT_OF_LINE __attribute__((noinline))
#define SW_COUNT_OF(array) (sizeof(array) / sizeof *(array))
/* Each argument is evaluated once, since many are clocks or shared words. The counter gives the variables of
 * nested uses different names. */
#define SW_MIN(a, b) SW_CHOOSE(a, <, b, __COUNTER__)
#define SW_MAX(a, b) SW_CHOOSE(a, >, b, __COUNTER__)
#define SW_CHOOSE(a, beats, b, number) SW_CHOOSE_AS(a, beats, b, number)
#define SW_CHOOSE_AS(a, beats, b, n)                               \
    ({                                                             \
        __typeof__(1 ? (a) : (b)) first##n = (a), second##n = (b); \
        first##n beats second##n ? first##n : second##n;           \
    })

#define SW_MICROSECOND 1000ULL
#define SW_MILLISECOND 1000000ULL
#define SW_SECOND 1000000000ULL
#define SW_KIB ((size_t)1 << 10)
#define SW_MIB ((size_t)1 << 20)

/* For plain fields that one thread writes and another reads. */
#define SW_PEEK(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)
#define SW_POKE(field, value) __atomic_store_n(&(field), (value), __ATOMIC_RELAXED)

SW_INLINE uint64_t sw_nanoseconds(struct timespec time)
{
    return (uint64_t)time.tv_sec * SW_SECOND + (uint64_t)time.tv_nsec;
}

SW_INLINE struct timespec sw_timespec(uint64_t ns)
{
    return (struct timespec){(time_t)(ns / SW_SECOND), (long)(ns % SW_SECOND)};
}

SW_INLINE uint64_t sw_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return sw_nanoseconds(now);
}

/* Any clock, by a system call that leaves errno alone. 0 if there is no such clock. */
SW_INLINE uint64_t sw_clock(clockid_t clock)
{
    struct timespec time = {0, 0};
    SW_SYSCALL(clock_gettime, clock, &time);
    return sw_nanoseconds(time);
}

SW_INLINE void sw_nap(uint64_t ns)
{
    struct timespec time = sw_timespec(ns);
    SW_SYSCALL(clock_nanosleep, CLOCK_MONOTONIC, 0, &time, NULL);
}

SW_INLINE uint64_t sw_mix(uint64_t value)
{
    value = (value ^ value >> 32) * 0x9e3779b97f4a7c15ULL;
    value = (value ^ value >> 29) * 0xbf58476d1ce4e5b9ULL;
    return value ^ value >> 32;
}

SW_INLINE uint64_t sw_random(uint64_t *state)
{
    return sw_mix(*state += 0x9e3779b97f4a7c15ULL);
}

SW_INLINE void sw_atomic_raise(_Atomic uint64_t *level, uint64_t min)
{
    for (uint64_t was = *level; was < min && !atomic_compare_exchange_weak(level, &was, min);)
        continue;
}
