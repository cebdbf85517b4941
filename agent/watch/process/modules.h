/* The executable and libraries of this process. Their ids last through dlclose and fork. Context: watcher. */
#pragma once
#include "agent/watch/inspect/host.h"

#define SW_MAX_MODULES 8192U /* also the highest id */

/* Context: hook. Notes which modules came with the program, and so will never be unloaded. */
void sw_modules_init(void);

/* Among those that came with the program; or NULL. See agent/abi/functions.h. */
const struct sw_loaded *sw_module_with_fingerprint(uint64_t fingerprint);

/* The contents of a module's MODULE record; or NULL if no module has that id. */
const struct sw_module_head *sw_module_head(uint32_t id, const char **path);

/* The agent's answers in struct sw_host. */
const struct sw_loaded *sw_own_module_at(uintptr_t address);
uintptr_t sw_own_frame_address(uint64_t frame);
