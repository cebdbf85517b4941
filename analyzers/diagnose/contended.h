/* The locks of a contention capture, each with its waiters and holders. Context: tool. */
#pragma once
#include "analyzers/diagnose/diagnosis.h"

struct sw_wait_band {
    double mean_ns, count;
};

struct sw_contended_lock {
    uint64_t object;
    uint8_t wait_kind;
    double waits, worst_ns, median_ns, releases, excused_ns, seen_ns;
    struct sw_profile waiters, holders, doing[SW_HOLDER_EXCUSED];
    SW_ARRAY(struct sw_wait_band) bands;
};

typedef SW_ARRAY(struct sw_contended_lock) sw_contended_locks;

/* Most waited for first, without those whose waiters were idle or deadlocked. Lock wrappers are passed over
 * from then on. */
sw_contended_locks sw_contended_read(struct sw_diagnosis *diagnosis);
void sw_contended_free(sw_contended_locks *locks);
