/* Clocks and units of time. Context: tool. */
#pragma once
#include <stdint.h>
#include <time.h>

#define SW_MILLISECOND_NS UINT64_C(1000000)
#define SW_SECOND_NS UINT64_C(1000000000)

static inline uint64_t sw_timespec_ns(struct timespec time)
{
    return (uint64_t)time.tv_sec * SW_SECOND_NS + (uint64_t)time.tv_nsec;
}

static inline uint64_t sw_clock_read_ns(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return sw_timespec_ns(now);
}

static inline int64_t sw_now_ms(void)
{
    return (int64_t)(sw_clock_read_ns(CLOCK_MONOTONIC) / SW_MILLISECOND_NS);
}
