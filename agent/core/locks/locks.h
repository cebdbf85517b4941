/* The locks that each thread holds, and where it took them.
 * The fast path stores only the caller. Each thread may also take a few whole stacks between two of the
 * watcher's looks, which is all of them for a thread that locks at a modest rate. */
#pragma once
#include "agent/core/glibc/mutex.h"
#include "agent/core/state/thread.h"

/* With this tag, caller.bp is the id of the whole stack. */
#define SW_HELD_HAS_STACK ((uintptr_t)1 << 55)
#define SW_HELD_KIND_SHIFT 56
#define SW_HELD_ADDRESS(lock) ((lock) & (SW_HELD_HAS_STACK - 1))

/* A mutex has no tag, to keep its fast path short. */
SW_INLINE uintptr_t sw_held_tagged(const void *lock, enum sw_wait_kind kind)
{
    return (uintptr_t)lock | (uintptr_t)(kind - SW_WAIT_MUTEX) << SW_HELD_KIND_SHIFT;
}

SW_INLINE enum sw_wait_kind sw_held_kind(uintptr_t tagged)
{
    return (enum sw_wait_kind)(SW_WAIT_MUTEX + (tagged >> SW_HELD_KIND_SHIFT));
}

/* What a thread held when it forked, its copy in the child holds, unless the two share the mutex. */
SW_INLINE bool sw_mutex_held_by(const pthread_mutex_t *mutex, const struct sw_thread *thread)
{
    int owner = sw_mutex_owner(mutex);
    return owner && (owner == thread->tid ||
                     (owner == thread->tid_before_fork && !(sw_mutex_kind(mutex) & SW_MUTEX_SHARED)));
}

/* Context: hook. False if the slow path is due. */
SW_INLINE bool sw_locks_push_fast(struct sw_thread *self, uintptr_t tagged, struct sw_caller caller)
{
    uint32_t count = self->held_count;
    if (SW_UNLIKELY(count >= SW_PEEK(self->fast_held)))
        return false;
    self->held[count] = (struct sw_held){tagged, caller};
    __atomic_store_n(&self->held_count, count + 1, __ATOMIC_RELEASE);
    return true;
}

SW_INLINE bool sw_locks_pop_fast(struct sw_thread *self, uintptr_t tagged)
{
    uint32_t count = self->held_count;
    if (SW_UNLIKELY(count == 0 || self->held[count - 1].lock != tagged))
        return false;
    SW_POKE(self->held_count, count - 1);
    return true;
}

/* Context: hook. The slow paths: after the lock is taken, and before it is released. They keep errno. */
enum sw_taking { SW_TAKEN_FOR_SURE, SW_TAKEN_IF_POSSIBLE /* by a try, or with a timeout */ };
void sw_locks_taken(const void *lock, enum sw_wait_kind kind, enum sw_taking how,
                    const struct sw_caller *caller);
bool sw_locks_releasing(const void *lock); /* false if it was not listed */

/* Context: hook, with the agent on. Drops each listed lock whose own memory says that it is not held, at a
 * system call for each. */
void sw_locks_verify(struct sw_thread *self);

/* Context: signal. A lock that one thread has been seen to release for another has no owner. */
void sw_lock_hand_over(const void *lock);
void sw_lock_take_back(const void *lock); /* a new lock has that address */
bool sw_lock_is_handed_over(uintptr_t lock);

/* Context: hook. For a thread that begins. */
void sw_locks_reset(struct sw_thread *thread);

/* Context: watcher. Lets the thread take this many more whole stacks. */
void sw_locks_allow_captures(struct sw_thread *thread, uint32_t count);
