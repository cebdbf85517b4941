/* What each thread has allocated at each stack since the alloc profile was last written. Lock-free and
 * bounded. */
#pragma once
#include "agent/core/heap/sites.h"

/* Context: hook. `stack` is an id or 0, never a ticket. False if there is no room, and nothing was added. */
bool sw_alloc_share_add(uint32_t stack, int tid, struct sw_amount amount);

/* Context: watcher. Hands over the sums and clears them. What a thread adds meanwhile comes next time. */
void sw_alloc_shares_drain(sw_share_taker *take);

/* Context: hook, in the child of fork. */
void sw_alloc_shares_forked(void);
