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

/* What has become of the things that were made since a rise began, and are still there. */
struct sw_pile_use {
    uint32_t in_use;    /* connections that are in use, or threads that serve one each */
    uint32_t unused;    /* all the others */
    uint32_t abandoned; /* of those, connections that the peer has closed */
};

/* Whether the rise is one of load rather than a leak. */
bool sw_pile_is_in_use(struct sw_pile_use use, const struct sw_pile_terms *terms);

/* Whether a pile that was in use has become a leak. One that is merely idle and level is a pool. `before` is
 * from the review before, since a server takes a moment to close what its peers have closed. */
bool sw_pile_turned_bad(struct sw_pile_use before, struct sw_pile_use now, const struct sw_pile_terms *terms,
                        enum sw_pile_state state);
