/* What one allocation site, or any sum of sites, gained over a series of heap snapshots.
 * Context: watcher. Pure arithmetic. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

/* A site in one snapshot. The members are those of sw_heap_row, and all of them add up across sites. */
struct sw_heap_level {
    double bytes, blocks, variance, new_variance;
};

enum sw_heap_trend {
    SW_TREND_LEVEL,   /* no change beyond the sampling error */
    SW_TREND_SHRANK,  /* lost more than the error */
    SW_TREND_ERRATIC, /* gained, but also fell or was empty on the way, as a working buffer does */
    SW_TREND_STEPPED, /* gained, but little or nothing in some interval */
    SW_TREND_GROWING, /* gained in every interval */
};

struct sw_heap_gain {
    double bytes, blocks; /* from the first snapshot to the last */
    double error;         /* of `bytes`: two standard deviations, so about 95% of estimates lie within it */
    bool every_interval;
    enum sw_heap_trend trend;
};

void sw_heap_level_add(struct sw_heap_level *sum, const struct sw_heap_level *level);

/* `levels` are in time order. Fewer than two give no gain. */
struct sw_heap_gain sw_heap_diff(const struct sw_heap_level *levels, size_t count);
