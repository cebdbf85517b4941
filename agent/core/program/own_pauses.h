/* The pauses that the program marks itself. Of those that nest on a thread, the outermost counts.
 * Context: hook. */
#pragma once
#include "agent/core/state/thread.h"

void sw_own_pause_begin(const char *cause);
void sw_own_pause_end(struct sw_caller caller);

/* Context: signal. Whether a marked pause was long enough to be an incident. */
bool sw_own_pause_was_long(void);
