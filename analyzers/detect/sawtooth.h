/* Remembers climbs of memory that were given back, so that the next one like them is not taken for a leak.
 * Pure. Context: watcher. */
#pragma once
#include "analyzers/detect/trend.h"

#define SW_SAWTOOTH_CLIMBS 8

struct sw_climb {
    struct sw_trend_point foot, top;
};

/* Zeroed, it remembers nothing. */
struct sw_sawtooth {
    struct sw_sawtooth_climb {
        double height, ns;
        uint64_t seen_ns;
        bool recurs;
    } climbs[SW_SAWTOOTH_CLIMBS];
};

void sw_sawtooth_remember(struct sw_sawtooth *history, const struct sw_climb *climb);

/* Whether a climb about as steep, and not much lower, has been given back. */
bool sw_sawtooth_explain(const struct sw_sawtooth *history, const struct sw_climb *climb);
