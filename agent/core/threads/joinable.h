/* The threads that have yet to be joined or detached, whether or not they still run. Lock-free and bounded.
 */
#pragma once
#include "agent/core/state/thread.h"

struct sw_joinable {
    _Atomic uint32_t stack; /* that created it: an interned id or a ticket */
    uint64_t claim;         /* `thread->join_claim` for as long as that state is this thread's */
    struct sw_thread *thread;
    uintptr_t start;
    uint64_t created_ns;
};

/* Context: hook, between sw_enter and sw_leave. Before the thread is created. Returns a claim, or 0 if there
 * is no room. */
uint64_t sw_joinable_claim(struct sw_thread *self, struct sw_thread *thread, const struct sw_caller *caller);

/* Context: hook. The creator and the new thread both say what its pthread_t is, since either may be the first
 * to join or detach it. An id of 0 gives the claim up. */
void sw_joinable_identify(uint64_t claim, uintptr_t id);
bool sw_joinable_pending(uint64_t claim);
/* The new thread's id overrides the creator's: creators may share the variable that ids are written to. */
void sw_joinable_begin(uint64_t claim, uintptr_t id);

/* Context: hook. Find the entry before joining, since afterwards the id may be another thread's. */
_Atomic uintptr_t *sw_joinable_find(uintptr_t id);
void sw_joinable_release(_Atomic uintptr_t *found, uintptr_t id);

/* Context: watcher. Counts the joinable threads that have ended, and shows each to `visit` unless that is
 * NULL. */
uint64_t sw_joinable_ended(void (*visit)(const struct sw_joinable *ended, void *context), void *context);

/* Context: hook, in the child of fork. */
void sw_joinable_forked(void);
