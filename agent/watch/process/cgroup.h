/* The cgroups of this process, version 1 or 2. Context: watcher. */
#pragma once
#include "agent/core/base/base.h"
#include "analyzers/detect/pauses.h"

/* Context: hook. For a new process. */
void sw_cgroup_forget(void);

/* Sets the path of a file in the process's own cgroup for a controller. `name` is given for each version. */
bool sw_cgroup_file(const char *controller, const char *version_1_name, const char *version_2_name,
                    char *path, size_t size);

/* Fills in the counters of the memory limits of its cgroup and those above, and of what counts against the
 * tightest. */
void sw_cgroup_memory(uint64_t now, uint64_t *counters);

/* While a cgroup is past half of the memory.high that sw_cgroup_memory found: for how long in all the
 * process's own cgroup has been wholly stalled for memory. Never 0 then. Otherwise, or if the kernel does not
 * say, 0. */
uint64_t sw_cgroup_stalled_ns(bool *is_above);

/* The throttling since the last call, under the tightest CPU quota of its cgroup and those above. */
struct sw_throttling sw_cgroup_throttling(uint64_t now);
