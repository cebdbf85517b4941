/* Reports each new chain of nested locks to the watcher. A thread remembers the chains that it has reported,
 * and each place in the code may report only so many between two of the watcher's looks. */
#pragma once
#include "agent/core/locks/lock_lives.h"
#include "agent/core/locks/locks.h"

#define SW_MAX_CHAIN_LENGTH 7U

struct sw_chain_link {
    uint64_t life; /* 0 if the lock can only be a guard */
    struct sw_held held;
    bool is_new; /* not static, not known to other threads, and not in this chain before */
};

/* The last link was taken while the others were held. */
struct sw_chain {
    uint32_t birth, tid, length;
    char name[SW_THREAD_NAME_SIZE];
    struct sw_chain_link links[SW_MAX_CHAIN_LENGTH];
};

SW_INLINE uint64_t sw_chain_hash(const struct sw_thread *self, uint32_t count, uintptr_t tagged)
{
    uint64_t hash = atomic_load_explicit(&sw_lock_epoch, memory_order_relaxed) << 48;
    for (uint32_t i = 0; i < count; i++)
        hash = (hash ^ (self->held[i].lock & ~SW_HELD_HAS_STACK)) * 0x9e3779b97f4a7c15ULL;
    return (hash ^ tagged) * 0x9e3779b97f4a7c15ULL;
}

SW_INLINE uint8_t *sw_chain_spent_at(struct sw_thread *self, uintptr_t pc)
{
    return &self->chains.spent[pc * 0x9e3779b97f4a7c15ULL >> (64 - SW_CHAIN_PLACE_BITS)];
}

#define SW_CHAINS_A_PLACE 128U

/* Context: hook. Whether taking this lock, with `count` held, needs no report. */
SW_INLINE bool sw_chain_is_settled(struct sw_thread *self, uint32_t count, uintptr_t tagged, uintptr_t pc)
{
    uint64_t hash = sw_chain_hash(self, count, tagged);
    if (SW_LIKELY(self->chains.reported[hash >> (64 - SW_CHAIN_CACHE_BITS)] == hash))
        return true;
    if (SW_PEEK(*sw_chain_spent_at(self, pc)) < SW_CHAINS_A_PLACE)
        return false;
    self->chains.dropped++;
    return true;
}

/* Context: hook. As sw_locks_push_fast, for a lock that is taken inside others. */
SW_INLINE bool sw_locks_push_nested(struct sw_thread *self, uintptr_t tagged, struct sw_caller caller)
{
    uint32_t count = self->held_count;
    if (!SW_PEEK(self->fast_held) || count >= SW_MAX_HELD ||
        !sw_chain_is_settled(self, count, tagged, caller.pc))
        return false;
    self->held[count] = (struct sw_held){tagged, caller};
    __atomic_store_n(&self->held_count, count + 1, __ATOMIC_RELEASE);
    return true;
}

/* Context: hook. For a lock that the thread was prepared to wait for, before it is listed as held. */
void sw_chain_report(struct sw_thread *self, const struct sw_held *taken);

/* Context: signal. Whether the chains reported so far could hold an inversion. */
bool sw_chains_may_invert(void);

/* Context: hook, in the child of fork. */
void sw_chains_forked(void);

/* Context: watcher. Hands over the chains that wait, oldest first, and renews the threads' budgets. */
void sw_chains_drain(void (*receive)(const struct sw_chain *chain, void *context), void *context);

/* Context: watcher. Has every chain reported again when it is next seen. */
void sw_chains_forget(void);

/* Context: watcher. What was not checked, for lack of room or of budget. */
void sw_chains_count_lost(uint64_t count);
uint64_t sw_chains_lost(void);
