/* The wall profile: all of each thread's time. CPU samples say where it ran, the scheduler says how long it
 * waited for a CPU, and the rest goes to the stacks in which it is seen blocked. Context: watcher. */
#pragma once
#include "agent/abi/records.h"
#include "agent/watch/record/event_source.h"

extern const struct sw_event_source sw_source_wall;

/* For each CPU sample that is written. */
void sw_wall_profile_ran(const struct sw_sample_row *cpu);
