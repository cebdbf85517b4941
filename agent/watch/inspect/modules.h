/* The executable and libraries of this process. Their ids last through dlclose and fork. Context: watcher. */
#pragma once
#include "agent/abi/records.h"
#include "agent/core/base/base.h"

/* A module as it is loaded now. */
struct sw_loaded {
    uint32_t id;
    uint32_t first_seen; /* sw_unloads at the time */
    bool permanent, is_agent;
    uintptr_t start, end, bias;
    uintptr_t unwind_index; /* its .eh_frame_hdr, or 0 */
    uintptr_t link_map;
};

/* Context: hook. Notes which modules came with the program, and so will never be unloaded. */
void sw_modules_init(void);

/* NULL for an address in no module. Good until the next call. */
const struct sw_loaded *sw_module_at(uintptr_t address);

/* Among those that came with the program; or NULL. See agent/abi/functions.h. */
const struct sw_loaded *sw_module_with_fingerprint(uint64_t fingerprint);

/* The address as a frame, and back. */
uint64_t sw_module_frame(uintptr_t address);
uintptr_t sw_frame_address(uint64_t frame);

/* Writes the MODULE record of this frame's module, unless this recording has it. */
void sw_module_write(uint64_t frame);

/* For a new recording. */
void sw_modules_unwritten(void);
