/* Finds the time in which the kernel held the program back for being above memory.high. Context: watcher. */
#pragma once
#include "agent/core/base/base.h"

/* Context: hook. For a new process. */
void sw_memory_stalls_forget(void);

/* Logs the pauses that have ended, and at the `last` look also the one that has not. */
void sw_memory_stalls_look(bool last);

/* Whether the last look found the cgroup past half of memory.high. */
bool sw_memory_high_is_near(void);

/* Whether the last look found the program mostly held back. The kernel then makes the watcher sleep too, for
 * every page that it is charged, and reading a file of /proc is charged one. */
bool sw_memory_stall_is_severe(void);
