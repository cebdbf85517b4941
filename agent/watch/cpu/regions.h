/* Pairs each thread's calls of the --begin and --end functions into regions or pauses. Context: watcher. */
#pragma once
#include "agent/watch/inspect/unwinder.h"

enum sw_mark { SW_MARK_LOST, SW_MARK_BEGIN, SW_MARK_END };

/* For a new process. */
void sw_regions_begin(void);

/* Marks may be given in any order. `trace` may be NULL. */
void sw_regions_mark(enum sw_mark kind, uint32_t tid, uint64_t time_ns, const struct sw_backtrace *trace);

/* Every mark before `until_ns` has been given. If this may be the `last` time, open regions are written too.
 */
void sw_regions_settle(uint64_t until_ns, bool last);
