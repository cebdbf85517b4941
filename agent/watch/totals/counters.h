/* Sums the threads' counters, and adds the kernel's. Context: watcher, unless a function says otherwise. */
#pragma once
#include "agent/watch/record/feature.h"

/* The watcher thread is about to end, and its CPU time must not become the program's. */
void sw_counters_watcher_ends(void);

/* Brings the previous reading up to now. */
void sw_counters_read(struct sw_reading *reading);
void sw_counters_write(const struct sw_reading *reading);

/* Of a total, per second. */
double sw_counter_rate(const struct sw_reading *before, const struct sw_reading *now,
                       enum sw_counter counter);
