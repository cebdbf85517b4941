/* Finds the recording of a ring's process, though the ring's owner chose what the ring says. Context: tool.
 */
#pragma once
#include <sys/stat.h>

#include "agent/abi/ring.h"

/* `name` and `file` are those of the ring in shared memory. Root first becomes the process's user for good,
 * so that no file which the ring or the recording names can be read unless that user could read it. Returns
 * a descriptor; -ENOENT; or -EPERM if root could not do so, and must then read nothing of the process. */
int sw_open_live_recording(const struct sw_ring *ring, const char *name, const struct stat *file);
