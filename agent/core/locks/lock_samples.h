/* A sample of the waits for locks, taken all the time. A wait is chosen with a chance of its length over a
 * gap, and stands for the inverse of that chance. The gap widens with each few samples until the watcher's
 * next look, so their number hardly depends on how much waiting there is. */
#pragma once
#include "agent/core/base/base.h"

#define SW_MAX_LOCK_SAMPLES 512U

struct sw_lock_sample {
    uint32_t stack; /* an interned id or a ticket */
    uint64_t waited_ns, stands_for_ns;
};

/* Context: signal. Whether to take this wait. If so, fills in all but the stack. */
bool sw_lock_sample_choose(uint64_t waited_ns, uint64_t *random, struct sw_lock_sample *sample);
/* Context: signal. False if there is no room. */
bool sw_lock_sample_add(const struct sw_lock_sample *sample);

/* Context: watcher. Returns the number of samples, and narrows the gap again. */
size_t sw_lock_samples_take(struct sw_lock_sample out[SW_MAX_LOCK_SAMPLES]);

/* Context: hook. For a process that begins. */
void sw_lock_samples_reset(void);
