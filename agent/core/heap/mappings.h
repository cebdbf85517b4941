/* A log of what the program does to its address space, which the watcher applies to a map of its own.
 * A change is logged after the kernel has made it, so another thread may have been given a released range and
 * have logged that first. Hence a release says where the log stood before the call, and spares what is newer.
 */
#pragma once
#include "agent/core/base/base.h"

enum sw_change_kind {
    SW_CHANGE_NONE,
    SW_CHANGE_MAP,     /* replaces whatever was there */
    SW_CHANGE_RELEASE, /* of what was logged before `since` */
    SW_CHANGE_PROTECT, /* reserves a range, or commits its reserved parts */
    SW_CHANGE_LEAVE,   /* the mapping at `start` is about to be moved or resized */
    SW_CHANGE_ARRIVE,  /* the one whose LEAVE was logged at `since` is now here */
};

#define SW_MAPPING_RESERVED 1U /* inaccessible */
#define SW_MAPPING_SHARED 2U
#define SW_MAPPING_BRK 4U
#define SW_MAPPING_AGENTS 8U
#define SW_MAPPING_ALLOCATORS 16U /* the blocks in it are counted one by one */

struct sw_change {
    uintptr_t start, end; /* whole pages */
    uintptr_t caller;
    uint64_t since;
    uint32_t stack; /* an interned id or a ticket */
    uint32_t tick;  /* as a block's `born`; 0 if the clock could not be read */
    uint8_t kind, flags;
};

/* Context: signal. The position that the next change will have; 0 until there has been one. */
uint64_t sw_changes_logged(void);

/* Context: signal. Returns the change's position. If the log stays full, the watcher is told to forget the
 * range. */
uint64_t sw_change_log(const struct sw_change *change);

/* Context: watcher. Takes the next change, if it is complete and lies before `end`. */
bool sw_change_take(uint64_t end, struct sw_change *change, uint64_t *position);

/* Context: watcher. How many changes found no room. Together, the ranges cover those since they were last
 * taken; false for one that is empty. */
#define SW_LOST_RANGES 251U
uint64_t sw_changes_lost(void);
bool sw_take_lost_range(size_t index, uintptr_t *start, uintptr_t *end);

/* Context: hook, in the child of fork. Voids what other threads had begun to log. */
void sw_changes_forked(void);

/* Context: signal. Whether this address is in the module that the hooks pass malloc on to. False until the
 * agent is on. */
bool sw_is_allocator_code(uintptr_t address);
