/* The target's modules, from its maps. This answers agent/watch/inspect/modules.h for the unwinder. Context:
 * tool. */
#pragma once
#include "agent/watch/inspect/modules.h"

/* Records the modules that are new, and forgets those that have gone. */
void sw_modules_scan(void);
