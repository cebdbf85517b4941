/* What descriptors point at, learned at their first use, so that a file that is open for a moment has a name.
 * Lock-free and bounded. Context: hook. */
#pragma once
#include "agent/abi/records.h"
#include "agent/core/base/base.h"

#define SW_MAX_IO_TARGETS 1024U
#define SW_MAX_IO_DESCRIPTORS (1U << 17)
#define SW_OTHER_TARGETS 0U /* those that have no entry of their own */

struct sw_io_target {
    bool is_file; /* else a read from it waits for input */
    bool is_late; /* its first calls may be among SW_OTHER_TARGETS */
    char name[SW_IO_TARGET_SIZE];
};

/* For each descriptor, SW_TARGET_KNOWN and an index, or else a hint. NULL until the first call. */
extern _Atomic(void *) sw_io_descriptors;
#define SW_TARGET_KNOWN 0x80000000U
#define SW_HINT_ACCEPTED 1U

SW_INLINE uint32_t *sw_io_descriptor(int fd)
{
    uint32_t *table = atomic_load_explicit(&sw_io_descriptors, memory_order_relaxed);
    return table && (unsigned)fd < SW_MAX_IO_DESCRIPTORS ? &table[fd] : NULL;
}

/* The index of the descriptor's target, or SW_OTHER_TARGETS if that has not been learned. */
SW_INLINE uint32_t sw_io_target_known(int fd)
{
    const uint32_t *descriptor = sw_io_descriptor(fd);
    uint32_t state = descriptor ? SW_PEEK(*descriptor) : 0;
    return state & SW_TARGET_KNOWN ? state % SW_MAX_IO_TARGETS : SW_OTHER_TARGETS;
}

/* The descriptor has been opened or closed. A hint is 0, SW_HINT_ACCEPTED or from SW_PATH_HINT. */
void sw_io_target_reset(int fd, uint32_t hint);
uint64_t sw_io_path_hash(const char *path);
#define SW_PATH_HINT(hash) ((uint32_t)(hash) >> 1 | 2)

/* Makes system calls. Once the table is crowded, a target gets an entry by a chance that grows with the
 * number of `calls` that this one stands for, so that the busy ones do. */
uint32_t sw_io_target_learn(int fd, uint32_t calls, uint64_t random);

/* Context: watcher. Whether the descriptor has been read or written since this was last asked. Its target is
 * forgotten, and learned again at its next use, so that hooks need leave no other mark. */
bool sw_io_target_take_use(int fd);

uint32_t sw_io_target_count(void);
const struct sw_io_target *sw_io_target_at(uint32_t index);

/* "10.0.0.7:5432" or a socket's path. `address` has room for any family, and is zero after its end. */
void sw_io_name_address(const void *address, char out[SW_IO_TARGET_SIZE]);
