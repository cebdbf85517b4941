/* Every thread's state, stack and locks, as an incident's evidence. The stack of a thread that runs is left
 * to the CPU samples, which the caller has made fast. Context: watcher. */
#pragma once
#include "agent/core/base/base.h"
#include "agent/core/base/private_heap.h"

/* `clocks` begins empty. */
void sw_thread_dump_begin(struct sw_vector *clocks);

/* Whether each thread that runs has run for long enough since then to have been sampled. */
bool sw_thread_dump_is_ripe(const struct sw_vector *clocks);

void sw_thread_dump_write(uint32_t incident);
