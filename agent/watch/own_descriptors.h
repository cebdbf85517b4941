/* Gives the watcher a descriptor table of its own. The program then sees no descriptor of the agent's, cannot
 * close one, and passes none to its children. */
#pragma once
#include <stdbool.h>

/* Context: hook. Runs `create`, which starts the watcher's thread, and returns its result or another errno.
 */
int sw_own_descriptors_create_thread(int (*create)(void));

/* Context: watcher. Leaves the new thread with no descriptor but `kept`, which may be -1. */
bool sw_own_descriptors_take(int kept);
