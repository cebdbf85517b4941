/* What a cgroup's memory limits do to a program. Context: watcher or tool. */
#pragma once
#include "agent/abi/pauses.h"

/* The time between two looks at a cgroup that is above memory.high. */
struct sw_memory_stall {
    uint64_t start_ns, span_ns;
    uint64_t stalled_ns; /* in which the cgroup waited for memory, and none of its tasks ran */
    bool is_held;        /* a thread of the program had a major fault, or ended it in state D */
};

/* All zeros at first. */
struct sw_stall_joiner {
    struct sw_pause_row open;
    bool was_held;
};

/* Joins looks that were nearly all stall into one pause, which is cut once it is `longest_ns` long. Returns
 * how many pauses have ended, and sets them. A stall of all zeros ends the open pause. */
unsigned sw_join_stall(struct sw_stall_joiner *joiner, const struct sw_memory_stall *stall,
                       uint64_t longest_ns, struct sw_pause_row ended[2]);

/* Whether a cgroup was at its limit, or about to be by the next reading, if its last reading was `charged`
 * and the one before was `earlier`. */
bool sw_is_at_memory_limit(uint64_t limit, uint64_t earlier, uint64_t charged);
