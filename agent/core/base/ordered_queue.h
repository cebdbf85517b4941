/* The positions in a ring that many threads fill and the watcher empties, in order. The ring's owner keeps
 * the slots, and a stamp for each. Lock-free; all zero is an empty queue. Context: signal. */
#pragma once
#include "agent/core/base/base.h"

struct sw_ordered_queue {
    _Atomic uint64_t claimed, taken;
};

/* False if `room` slots or more are in use. */
SW_INLINE bool sw_ordered_claim(struct sw_ordered_queue *queue, uint32_t room, uint64_t *position)
{
    *position = queue->claimed;
    while ((int64_t)(*position - queue->taken) < room)
        if (atomic_compare_exchange_weak(&queue->claimed, position, *position + 1))
            return true;
    return false;
}

/* The release orders the slot's contents before its stamp. */
SW_INLINE void sw_ordered_publish(_Atomic uint64_t *stamp, uint64_t position)
{
    atomic_store_explicit(stamp, position + 1, memory_order_release);
}

/* If so, the watcher reads the slot, and then sets `taken` to the next position. */
SW_INLINE bool sw_ordered_is_published(_Atomic uint64_t *stamp, uint64_t position)
{
    return atomic_load_explicit(stamp, memory_order_acquire) == position + 1;
}
