/* Context: hook. */
#pragma once
#include "agent/core/heap/heap_sampler.h"
#include "agent/core/locks/lock_lives.h"

/* For a block that passed sw_block_may_be_known. Must come before the real free, after which another thread
 * can be given the address at once. */
SW_INLINE void sw_before_free(const void *block)
{
    /* The allocator is about to need the block's header, and this cache miss can overlap the table's. */
    __builtin_prefetch((const void *)((uintptr_t)block - sizeof(size_t)));
    sw_lock_lives_freeing(block);
    sw_heap_freeing(block);
}
