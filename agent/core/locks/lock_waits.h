/* Times the waits for locks, and during a capture charges them to the holders. */
#pragma once
#include "agent/core/locks/lock_tally.h"

/* Context: hook. Around a wait for a lock that was found taken. */
struct sw_lock_wait {
    struct sw_thread *self;
    struct sw_call outer;
    uint64_t began_ns;
    const void *lock;
    enum sw_wait_kind kind;
    uint32_t stack;
    struct sw_caller caller;
    struct sw_lock_meter *meter; /* that counts this wait, for the capture that began at `capture` */
    uint64_t capture;
    struct sw_open_call *open; /* see open_calls.h */
    uint64_t tag;
    int holder;
};
/* `owner` is where the lock keeps its holder's tid, or NULL. `error` is 0 or an errno. */
void sw_lock_wait_begin(struct sw_lock_wait *wait, const void *lock, enum sw_wait_kind kind, const int *owner,
                        const struct sw_caller *caller);
void sw_lock_wait_end(const struct sw_lock_wait *wait, int error);

/* Context: hook. Before a lock is released, and while the thread still lists it. */
#define SW_HOLDS_ARE_CHARGED() SW_UNLIKELY(SW_PEEK(sw_lock_tallying) & SW_TALLY_HOLDS)
#define SW_CHARGE_HOLDER(lock) (SW_HOLDS_ARE_CHARGED() ? sw_lock_charge_holder(lock, SW_CALLER()) : (void)0)
void sw_lock_charge_holder(const void *lock, struct sw_caller caller);

/* Context: signal. Copies the thread's entry for the lock, if it has one. */
bool sw_lock_find_held(const struct sw_thread *thread, uintptr_t lock, struct sw_held *held);
/* Context: signal. Says in `key` where that lock was taken. */
void sw_lock_key_taken(struct sw_lock_key *key, const struct sw_held *held);
