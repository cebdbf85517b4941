/* Is a level rising, at any time scale? It compares troughs, so what is given back does not count.
 * Pure, and of a fixed size: the caller passes the time. Context: watcher. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#define SW_TREND_SCALES 28
#define SW_TREND_BUCKETS 16

struct sw_trend_point {
    uint64_t time_ns;
    double level;
};

/* Zeroed, it has seen nothing. A bucket of scale k holds the lowest of 2^k points. */
struct sw_trend {
    struct sw_trend_scale {
        uint64_t count;
        struct sw_trend_point troughs[SW_TREND_BUCKETS];
    } scales[SW_TREND_SCALES];
};

struct sw_rise {
    struct sw_trend_point from, to;
};

void sw_trend_add(struct sw_trend *trend, uint64_t time_ns, double level);

/* Finds the briefest span, ending now and at least `for_ns` long, over which the troughs rose by `growth`,
 * and rose in each third of it. */
bool sw_trend_rising(const struct sw_trend *trend, double growth, uint64_t for_ns, struct sw_rise *rise);
