/* Pauses that are recorded with the stack of the thread that paused. Context: hook. */
#pragma once
#include "agent/core/state/pause_queue.h"

/* sw_pause_end, with the stack of `caller` if the pause is notable. */
void sw_pause_end_at(enum sw_pause_cause cause, uint64_t start_ns, struct sw_caller caller);

/* sw_pause_end_at, with a label of SW_PAUSE_LABEL_SIZE bytes. */
void sw_pause_end_labelled(enum sw_pause_cause cause, const char *label, uint64_t start_ns,
                           struct sw_caller caller);
