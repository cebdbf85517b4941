/* Finds out which file a loaded module is. It may be unloaded meanwhile, so nothing is read in place.
 * Context: watcher. */
#pragma once
#include <limits.h>
#include <stdbool.h>

#include "agent/abi/records.h"

/* Given the head's start and end, fills in the rest of it but the id, and the path. */
bool sw_module_describe(uintptr_t link_map, struct sw_module_head *head, char path[PATH_MAX]);

/* The program's own file. */
void sw_executable_path(char path[PATH_MAX]);
