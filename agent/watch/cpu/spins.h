/* Finds a thread that uses the CPU and gets nothing done. Context: watcher. */
#pragma once
#include "agent/watch/record/feature.h"

void sw_spins_forget(void);

/* Once an interval. */
void sw_spins_look(const struct sw_reading *before, const struct sw_reading *now);

/* Whether a thread has been seen spinning since then. */
bool sw_spun_since(uint64_t since_ns);

/* Writes what was seen since then, if anything, as evidence of an incident. */
void sw_spin_write(uint32_t incident, uint64_t since_ns);
