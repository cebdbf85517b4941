/* The sampled blocks that are live, by address. Lock-free, so fork and signals may come at any moment.
 * A node stays in its bucket for good and is reused by later blocks of that bucket. */
#pragma once
#include "agent/core/base/base.h"

#define SW_BLOCK_TICK_NS (10 * SW_MILLISECOND)

struct sw_block {
    _Atomic uintptr_t address; /* or one of the two values below */
    uint64_t size;
    _Atomic uint32_t stack;
    uint32_t born;   /* in ticks, wrapping */
    uint32_t unseen; /* the bytes of unsampled blocks that it stands for */
    _Atomic uint32_t next;
};
enum { SW_BLOCK_UNUSED, SW_BLOCK_CLAIMED };

/* What free tests first: 0 means that no block near this address is in the table. */
#define SW_BLOCK_FILTER_SHIFT 9
#define SW_BLOCK_FILTER_SIZE (1U << 16)
extern _Atomic uint8_t sw_block_filter[SW_BLOCK_FILTER_SIZE];

SW_INLINE _Atomic uint8_t *sw_block_filter_of(const void *address)
{
    return &sw_block_filter[((uintptr_t)address >> SW_BLOCK_FILTER_SHIFT) % SW_BLOCK_FILTER_SIZE];
}

/* Context: signal. */
SW_INLINE bool sw_block_may_be_known(const void *address)
{
    return atomic_load_explicit(sw_block_filter_of(address), memory_order_relaxed);
}

SW_INLINE uint64_t sw_block_weight(const struct sw_block *block)
{
    return block->size + block->unseen;
}

/* Context: hook. Makes the filter answer yes for this address from now on. */
void sw_blocks_always_look(const void *address);

/* Context: signal. With 1, makes the filter answer yes from `low` to `high`; -1 takes that back. */
void sw_blocks_look_between(uintptr_t low, uintptr_t high, int change);

/* Context: hook. Once, before the functions below. */
bool sw_blocks_create(bool every_block);

/* Context: hook. A node to fill in and then publish; NULL if there is no memory. */
struct sw_block *sw_block_claim(const void *address);
void sw_block_publish(struct sw_block *block, const void *address);

/* Context: hook. Takes the block out of sight and returns its node, to be released or published again. */
struct sw_block *sw_block_withdraw(const void *address);
void sw_block_release(struct sw_block *block);

/* Context: watcher. Copies the live block after *position (0 at first), or returns false at the end. */
bool sw_blocks_next(uint32_t *position, struct sw_block *copy);
