/* Counts every allocation, and samples them at exponentially distributed gaps of bytes. */
#pragma once
#include "agent/core/heap/blocks.h"
#include "agent/core/state/thread.h"

/* The mean gap in force; 0 when every block is recorded. */
uint64_t sw_heap_gap(void);

/* Context: watcher. Doubles the gap so many times, while the budget applies. */
void sw_heap_widen(unsigned doublings);
bool sw_heap_on_budget(void);

/* Context: watcher. Keeps totals by site, and caps the gap at `widest_gap`, until called with 0. */
void sw_heap_capture(uint64_t widest_gap);

/* Context: watcher. Keeps totals by site, at the usual gap. */
void sw_heap_keep_totals(bool keep);

/* The C library allocates each thread a table with an entry for each module that has thread-local variables.
 * This many of its bytes are for the agent's modules, and an exact count leaves them out. */
extern size_t sw_heap_tls_surplus;

/* Live bytes freed by threads that have no state. */
extern _Atomic uint64_t sw_heap_freed_elsewhere;

/* Context: hook. The whole fast path. Credit is zero until a thread has a state, so this one test also
 * catches a thread's first call and the calls made before start-up. */
SW_INLINE bool sw_heap_spend(size_t size)
{
    struct sw_thread *self = sw_self;
    if (SW_UNLIKELY(size >= self->credit))
        return false;
    self->credit -= size;
    self->totals.alloc_calls++;
    return true;
}

/* Context: hook. For a block that sw_heap_spend would not pay for. `block` may be NULL. Returns it, and keeps
 * errno. */
void *sw_heap_allocated(void *block, size_t size, struct sw_caller caller);

/* Context: hook. Before a block that may be in the table is freed. */
void sw_heap_freeing(const void *block);

/* Context: hook. For a node from sw_block_withdraw, whose block is gone. */
void sw_heap_freed(struct sw_block *block);

/* Context: hook. Counts `spent` more bytes and draws the gap to the next sample. */
void sw_heap_renew_credit(struct sw_thread *thread, size_t spent);

/* Context: watcher. The bytes that this state's threads have allocated. */
uint64_t sw_heap_bytes_allocated(struct sw_thread *thread);
