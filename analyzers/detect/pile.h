/* Does a count of things, such as descriptors or threads, keep growing or near its limit? Pure.
 * Context: watcher. */
#pragma once
#include "analyzers/detect/trend.h"

struct sw_pile_terms {
    double growth;
    uint64_t for_ns;
    double ceiling; /* a count that is too near the limit; 0 for none */
};

/* Zeroed, it has seen nothing. */
struct sw_pile {
    struct sw_trend trend;
    struct sw_rise rise; /* the latest */
    uint64_t troubled_ns;
};

enum sw_pile_state {
    SW_PILE_CALM,
    SW_PILE_PAUSED, /* it grew lately, and may go on */
    SW_PILE_RISING,
    SW_PILE_FULL, /* `rise` led to the limit; it begins at time 0 if its start is unknown */
};

enum sw_pile_state sw_pile_judge(struct sw_pile *pile, const struct sw_pile_terms *terms,
                                 struct sw_trend_point now);

/* Whether the count has gone on growing since `rise`, at a fair part of the pace. */
bool sw_pile_went_on(const struct sw_rise *rise, struct sw_trend_point now);
