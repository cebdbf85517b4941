/* Has a value stayed above, or below, a threshold of the user's? Pure: the caller passes the time.
 * Context: watcher. */
#pragma once
#include "analyzers/detect/sustained.h"

enum sw_crossing_sort {
    SW_OF_RATE,      /* a mean over the interval */
    SW_OF_LEVEL,     /* known only at the interval's end */
    SW_OF_DURATIONS, /* of what ended in the interval, and 0 if nothing did */
};

struct sw_crossing_terms {
    enum sw_crossing_sort sort;
    bool below;
    double threshold;
    uint64_t for_ns;
};

/* Zeroed, it has seen nothing. */
struct sw_crossing {
    struct sw_sustained past; /* "above" means beyond the threshold, whichever way that is */
    double value;             /* the latest; for a rate that is beyond, its mean since it crossed */
    uint64_t measured_ns;     /* of that value */
};

/* Takes the value for [from_ns, to_ns). In the verdict too, "above" means beyond the threshold. */
enum sw_sustained_verdict sw_crossing_add(struct sw_crossing *state, const struct sw_crossing_terms *terms,
                                          uint64_t from_ns, uint64_t to_ns, double value);
