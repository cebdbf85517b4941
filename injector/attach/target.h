/* The one process that is examined. Nothing here stops it, signals it or writes to it. Context: tool. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

#include "analyzers/base/error.h"

struct sw_target {
    int pid;
    int reader; /* a live thread, through which memory is read: the main one may have ended */
};
extern struct sw_target sw_target;

/* Makes the process the one that agent/watch/inspect looks at. If a permission is missing the error says
 * which, with the remedy. */
bool sw_target_open(int pid, struct sw_error *error);

/* Calls `visit` for each thread that has not ended. Returns how many there are. */
size_t sw_target_each_thread(void (*visit)(int tid));

/* The id by which the thread knows itself, in its own pid namespace. */
int sw_target_inner_tid(int tid);

/* The number in /proc/sys/kernel/NAME, or 0. */
long sw_kernel_setting(const char *name);
