/* The target's modules, from its maps. Context: tool. */
#pragma once
#include "agent/watch/inspect/host.h"

/* Records the modules that are new, and forgets those that have gone. */
void sw_modules_scan(void);

/* The target's answers in struct sw_host. */
const struct sw_loaded *sw_target_module_at(uintptr_t address);
uintptr_t sw_target_frame_address(uint64_t frame);
