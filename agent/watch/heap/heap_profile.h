/* The snapshots behind the whole-run profile and the black box. Context: watcher. */
#pragma once
#include <stdbool.h>

#include "agent/watch/totals/counters.h"

/* For a new process, once an interval, and at the end. */
void sw_heap_profile_begin(void);
void sw_heap_profile_update(const struct sw_reading *reading);
void sw_heap_profile_finish(const struct sw_reading *reading);

/* Whether the heap has grown so much since the last one that the OOM killer might not wait for the next
 * interval. */
bool sw_heap_profile_is_outrun(void);
