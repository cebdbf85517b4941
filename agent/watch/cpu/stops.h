/* Finds the times that the process was stopped. A stop suspends the watcher's ppoll, which then goes on for
 * the time that it had left, so the oversleep is the stop's length. Context: watcher. */
#pragma once
#include "agent/core/base/base.h"

/* For a new watcher thread, before the program goes on. */
void sw_stops_begin(void);

void sw_stops_before_sleep(void);
/* `slept_ns` is how much of its timeout ppoll used. */
void sw_stops_after_sleep(uint64_t slept_ns);
