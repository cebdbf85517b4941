/* Finds the time in which the program wanted a CPU and had none: its cgroup was throttled, or others had the
 * CPUs. The kernel gives only totals, so these are estimates. Context: watcher. */
#pragma once
#include "agent/core/base/base.h"

struct sw_schedule {
    uint64_t cpu_ns, delay_ns, turns;
};

/* Zeros if the kernel does not say. */
struct sw_schedule sw_schedule_of(int tid);

/* Context: hook. For a new process. */
void sw_starvation_forget(void);

/* Logs what is new. Unless it is the `last`, a look may be skipped to keep the cost down. */
void sw_starvation_look(uint64_t now, bool last);
