#include "agent/core/locks/locks.h"

#include <string.h>

#include "agent/core/base/sandbox.h"
#include "agent/core/glibc/assumptions.h"
#include "agent/core/glibc/mutex.h"
#include "agent/core/locks/lock_orders.h"
#include "agent/core/stacks/capture.h"

#define FIRST_CAPTURES 32U

static _Atomic uintptr_t handed_over[256];

static _Atomic uintptr_t *handed_over_cell(uintptr_t lock)
{
    return &handed_over[sw_mix(lock) % SW_COUNT_OF(handed_over)];
}

bool sw_lock_is_handed_over(uintptr_t lock)
{
    return atomic_load_explicit(handed_over_cell(lock), memory_order_relaxed) == lock;
}

void sw_locks_allow_captures(struct sw_thread *thread, uint32_t count)
{
    if (SW_PEEK(thread->lock_captures) >= count)
        return;
    SW_POKE(thread->lock_captures, count);
    SW_POKE(thread->fast_held, 0);
}

void sw_locks_reset(struct sw_thread *thread)
{
    thread->held_count = thread->fast_held = 0;
    thread->lock_captures = FIRST_CAPTURES;
    memset(thread->chains.reported, 0, sizeof thread->chains.reported);
    memset(thread->chains.spent, 0, sizeof thread->chains.spent);
}

static void remove_held(struct sw_thread *self, uint32_t position)
{
    uint32_t count = self->held_count;
    for (uint32_t i = position; i + 1 < count; i++)
        self->held[i] = self->held[i + 1];
    SW_POKE(self->held_count, count - 1);
}

/* Drops the locks that another thread released, and a once routine that was left by an exception. */
static void drop_stale(struct sw_thread *self, uintptr_t sp)
{
    for (uint32_t i = self->held_count; i-- > 0;)
        if (sw_lock_is_handed_over(SW_HELD_ADDRESS(self->held[i].lock)) ||
            (sw_held_kind(self->held[i].lock) == SW_WAIT_ONCE && self->held[i].caller.sp <= sp))
            remove_held(self, i);
}

/* A lock that is gone, or has been set up afresh, was never unlocked. */
static bool is_no_longer_held(const struct sw_thread *self, uintptr_t tagged)
{
    uintptr_t address = SW_HELD_ADDRESS(tagged);
    enum sw_wait_kind kind = sw_held_kind(tagged);
    if (kind == SW_WAIT_MUTEX) {
        pthread_mutex_t mutex;
        return !sw_copy_checked(&mutex, address, sizeof mutex) || !sw_mutex_word(&mutex) ||
               (!(sw_mutex_kind(&mutex) & SW_MUTEX_ROBUST) && !sw_mutex_held_by(&mutex, self));
    }
    int word;
    return !sw_copy_checked(&word, address, sizeof word) || !sw_first_word_says_held(word, kind);
}

void sw_locks_verify(struct sw_thread *self)
{
    for (uint32_t i = self->held_count; i-- > 0;)
        if (is_no_longer_held(self, self->held[i].lock))
            remove_held(self, i);
}

void sw_locks_taken(const void *lock, enum sw_wait_kind kind, enum sw_taking how,
                    const struct sw_caller *caller)
{
    struct sw_thread *self = sw_thread_current();
    if (!self || !sw_relies_on(SW_GLIBC_LOCK_FIELDS))
        return;
    drop_stale(self, caller->sp);
    if (!self->held_count)
        self->written_at_lock = self->totals.write_bytes;
    if (self->held_count == SW_MAX_HELD)
        remove_held(self, 0);
    struct sw_held held = {sw_held_tagged(lock, kind), *caller};
    uint32_t captures = SW_PEEK(self->lock_captures);
    if (captures && sw_enter()) {
        uint32_t stack = sw_capture_stack(self, caller);
        sw_lock_note_user((uintptr_t)lock, self->birth);
        sw_leave(self);
        if (stack) {
            held.lock |= SW_HELD_HAS_STACK;
            held.caller.bp = stack;
            self->lock_sites[sw_mix(stack) % SW_COUNT_OF(self->lock_sites)] = held.caller;
        }
    }
    SW_POKE(self->lock_captures, captures ? captures - 1 : 0);
    bool checks_order = sw_agent.settings.kinds[SW_INCIDENT_LOCK_ORDER].enabled;
    if (captures <= 1)
        SW_POKE(self->fast_held, checks_order ? 1 : SW_MAX_HELD);
    if (checks_order && self->held_count && how == SW_TAKEN_FOR_SURE)
        sw_chain_report(self, &held);
    self->held[self->held_count] = held;
    __atomic_store_n(&self->held_count, self->held_count + 1, __ATOMIC_RELEASE);
}

bool sw_locks_releasing(const void *lock)
{
    struct sw_thread *self = sw_self;
    for (uint32_t i = self->held_count; i-- > 0;)
        if (SW_HELD_ADDRESS(self->held[i].lock) == (uintptr_t)lock) {
            remove_held(self, i);
            return true;
        }
    return false;
}

void sw_lock_hand_over(const void *lock)
{
    atomic_store_explicit(handed_over_cell((uintptr_t)lock), (uintptr_t)lock, memory_order_relaxed);
}

void sw_lock_take_back(const void *lock)
{
    if (sw_lock_is_handed_over((uintptr_t)lock))
        atomic_store_explicit(handed_over_cell((uintptr_t)lock), 0, memory_order_relaxed);
}
