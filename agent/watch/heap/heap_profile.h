/* The snapshots behind the whole-run profile and the black box. Context: watcher. */
#pragma once
#include <stdbool.h>

/* Whether the heap has grown so much since the last snapshot that the OOM killer might not wait for the next
 * interval. */
bool sw_heap_profile_is_stale(void);
