/* What glibc keeps in its locks. Context: signal. */
#pragma once
#include <pthread.h>

#include "agent/core/state/thread.h"

/* Bits of its kind. */
#define SW_MUTEX_TYPE 3
#define SW_MUTEX_ROBUST 0x10
#define SW_MUTEX_ROBUST_OR_PRIORITY 0x70
#define SW_MUTEX_SHARED 0x80

/* What a thread held when it forked, its copy in the child holds, unless the two share the mutex. */
SW_INLINE bool sw_mutex_held_by(const pthread_mutex_t *mutex, const struct sw_thread *thread)
{
    int owner = SW_PEEK(mutex->__data.__owner);
    return owner && (owner == thread->tid ||
                     (owner == thread->tid_before_fork && !(mutex->__data.__kind & SW_MUTEX_SHARED)));
}

/* Bits of a read-write lock's __readers, below the count of readers. */
#define SW_RWLOCK_WRITE_PHASE 1U
#define SW_RWLOCK_WRITER 2U /* one has it, or is next */
#define SW_RWLOCK_READER_SHIFT 3

SW_INLINE bool sw_rwlock_would_wait(const pthread_rwlock_t *lock, enum sw_wait_kind kind)
{
    unsigned word = SW_PEEK(lock->__data.__readers);
    if (kind == SW_WAIT_WRITE_LOCK)
        return word & SW_RWLOCK_WRITER || word >> SW_RWLOCK_READER_SHIFT;
    return word & SW_RWLOCK_WRITER && (word & SW_RWLOCK_WRITE_PHASE ||
                                       lock->__data.__flags == PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
}

#define SW_ONCE_RUNNING 1
#define SW_ONCE_DONE 2
