/* The process that writes a recording. A pid read from the recording proves nothing: it may have been used
 * again, or belong to another namespace. The writer holds a lock on the file, and the kernel says who that
 * is. Context: tool. `recording` is the open file, or -1, and `own_pid` the pid that is recorded in it. */
#pragma once
#include <stdint.h>
#include <sys/types.h>

#include "analyzers/base/error.h"

/* The writer's pid as we see it; 0 if it has ended; or -1 if it cannot be found. */
pid_t sw_writer_pid(int recording, uint32_t own_pid);

bool sw_writer_signal(int recording, uint32_t own_pid, int signal, struct sw_error *error);
