/* What threads are waiting for, and who has it. Nothing here signals a thread or touches a lock in place.
 * Context: watcher. */
#pragma once
#include "agent/core/base/private_heap.h"
#include "agent/core/locks/orphans.h"
#include "agent/core/state/thread.h"
#include "agent/watch/inspect/unwinder.h"

struct sw_wait {
    enum sw_wait_kind kind;
    uintptr_t object;
    struct sw_caller caller;
    uint64_t identity; /* the same for as long as it is the same wait */
    uint64_t since_ns;
    bool since_is_exact;
};

/* The hooked call that the thread has been in since the last look, if any. */
bool sw_wait_of(struct sw_thread *thread, struct sw_wait *wait);

/* The same, and also a wait for a mutex that was still free when its hook looked. This costs system calls. */
bool sw_wait_of_suspect(struct sw_thread *thread, struct sw_wait *wait);

/* Unwinds from the call that the thread waits in. */
void sw_wait_trace(const struct sw_thread *thread, const struct sw_wait *wait, struct sw_backtrace *trace);

/* The THREAD_STATES and HELD_LOCKS of an incident. Zeroed, it is empty. */
struct sw_wait_evidence {
    struct sw_vector states, held;
};
/* Gives the row its stack. `thread` is NULL for one that the agent has not seen. */
void sw_evidence_add_thread(struct sw_wait_evidence *evidence, struct sw_thread_state_row row,
                            struct sw_thread *thread, const struct sw_backtrace *trace);
void sw_evidence_add_orphan(struct sw_wait_evidence *evidence, const struct sw_orphan *orphan);
/* Also frees the evidence. */
void sw_evidence_write(struct sw_wait_evidence *evidence, uint32_t incident);
