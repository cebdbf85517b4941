/* Totals of the heap for each interned stack: what it allocated and, when every block is recorded, what it
 * holds and what it held at the peak. Lock-free. Sums need no queue, so none is lost at any rate. */
#pragma once
#include "agent/core/stacks/queue.h"

SW_INLINE void sw_amount_add_atomically(struct sw_amount *sum, struct sw_amount more)
{
    __atomic_fetch_add(&sum->bytes, more.bytes, __ATOMIC_RELAXED);
    __atomic_fetch_add(&sum->blocks, more.blocks, __ATOMIC_RELAXED);
}

/* Leaves zero, and loses nothing that is being added. */
SW_INLINE struct sw_amount sw_amount_take(struct sw_amount *sum)
{
    return (struct sw_amount){__atomic_exchange_n(&sum->bytes, 0, __ATOMIC_RELAXED),
                              __atomic_exchange_n(&sum->blocks, 0, __ATOMIC_RELAXED)};
}

struct sw_site_totals {
    uint32_t stack;
    struct sw_amount allocated, short_lived, at_peak;
};

/* Context: signal. Rises with each new peak. */
uint64_t sw_peak_number(void);
uint64_t sw_peak_bytes(void);

/* Context: hook. `stack` is an id, 0, or a ticket, whose share sw_site_settle adds later. With `exact`, the
 * block also counts towards the peak. */
void sw_site_allocated(uint32_t stack, struct sw_amount amount, bool exact);

/* Context: hook. Counts a block for the alloc profile too. A ticket's share is left to sw_site_settle. */
void sw_site_share(uint32_t stack, int tid, struct sw_amount amount);

/* Context: watcher. Hands over what the alloc profile has gained. The tid is 0 where there was no room to
 * keep threads apart. */
typedef void sw_share_taker(uint32_t stack, int tid, struct sw_amount amount);
void sw_sites_drain_shares(sw_share_taker *take);
sw_share_taker sw_share_discard;

/* Context: hook. `holder` is where the block's stack or ticket is stored. */
void sw_site_freed(_Atomic uint32_t *holder, struct sw_amount amount, bool exact, bool short_lived);

/* Context: watcher. `freed` says that the holder no longer had the ticket. */
void sw_site_settle(uint32_t stack, uint32_t ticket, const struct sw_late_block *block, bool freed);

/* Context: watcher. Sites are numbered from 0 and never go. False past the last. */
bool sw_site_read(uint32_t index, struct sw_site_totals *totals);

/* Context: hook, in the child of fork, which has allocated nothing yet and is at its peak. */
void sw_sites_forked(void);
