/* Times the waits for locks. */
#pragma once
#include "agent/core/thread.h"

/* Context: hook. Around a wait for a lock that was found taken. */
struct sw_lock_wait {
    struct sw_thread *self;
    struct sw_call outer;
    uint64_t began_ns;
};
void sw_lock_wait_begin(struct sw_lock_wait *wait, const void *lock, enum sw_wait_kind kind,
                        const struct sw_caller *caller);
void sw_lock_wait_end(const struct sw_lock_wait *wait);
