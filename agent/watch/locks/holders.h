/* Finds the threads that block a wait. The threads' lists of what they hold may be stale, so a holder counts
 * only where the lock itself agrees. Context: watcher. */
#pragma once
#include "agent/core/base/private_heap.h"
#include "agent/core/locks/orphans.h"

/* An index of the threads and their locks at one moment. */
struct sw_holders {
    struct sw_vector entries, orphans;
    uint32_t *buckets;
};

/* False if memory ran out. It must be freed either way. */
bool sw_holders_gather(struct sw_holders *holders);
void sw_holders_free(struct sw_holders *holders);

/* Adds to `threads` a pointer to each thread that must go on before a wait of this kind can end. Returns a
 * holder that is gone and so never will, or NULL. */
const struct sw_orphan *sw_holders_find(const struct sw_holders *holders, enum sw_wait_kind kind,
                                        uintptr_t object, struct sw_vector *threads);

/* The thread with this tid; NULL if the agent has not seen it. */
struct sw_thread *sw_holders_thread(const struct sw_holders *holders, int tid);

/* Whether a thread that is gone was listed as holding the lock. Makes no system call. */
bool sw_holders_may_be_gone(const struct sw_holders *holders, uintptr_t lock);

/* A number that the caller keeps with a key, 0 at first. */
uint32_t sw_holders_noted(const struct sw_holders *holders, uint64_t key);
void sw_holders_note(struct sw_holders *holders, uint64_t key, uint32_t number);

/* Whether the lock agrees with this entry of the thread's list. */
bool sw_still_holds(const struct sw_thread *thread, const struct sw_held *held);
