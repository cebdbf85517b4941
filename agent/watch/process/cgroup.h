/* The cgroups of this process, version 1 or 2. Context: watcher. */
#pragma once
#include "agent/core/base/base.h"
#include "analyzers/detect/pauses.h"

/* Context: hook. For a new process. */
void sw_cgroup_forget(void);

/* Sets the path of a file in the process's own cgroup for a controller. `name` is given for each version. */
bool sw_cgroup_file(const char *controller, const char *version_1_name, const char *version_2_name,
                    char *path, size_t size);

/* The tightest memory limit of its cgroup and those above, and what counts against it. Both are 0 without
 * one. */
void sw_cgroup_memory(uint64_t now, uint64_t *limit, uint64_t *charged);

/* The throttling since the last call, under the tightest CPU quota of its cgroup and those above. */
struct sw_throttling sw_cgroup_throttling(uint64_t now);
