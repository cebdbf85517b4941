/* What glibc keeps in its locks. Each function reads a live lock or a copy of one. Context: signal. */
#pragma once
#include <pthread.h>

#include "agent/abi/records.h"
#include "agent/core/base/base.h"

/* Context: hook, once. The probe of SW_GLIBC_LOCK_FIELDS. Where it fails, the functions below are still safe
 * to call, but nothing may be reported on their word. */
bool sw_lock_fields_hold(void);

/* Bits of sw_mutex_kind. */
#define SW_MUTEX_TYPE 3
#define SW_MUTEX_ROBUST 0x10
#define SW_MUTEX_ROBUST_OR_PRIORITY 0x70
#define SW_MUTEX_SHARED 0x80

/* For reading one int of a lock that cannot be read in place. */
#define SW_MUTEX_KIND_OFFSET offsetof(pthread_mutex_t, __data.__kind)
#define SW_RWLOCK_SHARED_OFFSET offsetof(pthread_rwlock_t, __data.__shared)
#define SW_SEMAPHORE_SHARED_OFFSET 8
#define SW_BARRIER_SHARED_OFFSET 12

/* The futex word: 0 while the mutex is free. */
SW_INLINE int sw_mutex_word(const pthread_mutex_t *mutex)
{
    return SW_PEEK(mutex->__data.__lock);
}

SW_INLINE int sw_mutex_kind(const pthread_mutex_t *mutex)
{
    return mutex->__data.__kind;
}

/* Where the mutex keeps its holder's tid, or 0. */
SW_INLINE const int *sw_mutex_owner_field(const pthread_mutex_t *mutex)
{
    return &mutex->__data.__owner;
}

SW_INLINE int sw_mutex_owner(const pthread_mutex_t *mutex)
{
    return SW_PEEK(*sw_mutex_owner_field(mutex));
}

/* The holder, and the threads that wait on a condition with this mutex. */
SW_INLINE unsigned sw_mutex_users(const pthread_mutex_t *mutex)
{
    return SW_PEEK(mutex->__data.__nusers);
}

/* Whether a recursive mutex is held more than once. */
SW_INLINE bool sw_mutex_is_nested(const pthread_mutex_t *mutex)
{
    return SW_PEEK(mutex->__data.__count) > 1;
}

/* Locking such a mutex cannot fail. */
SW_INLINE bool sw_mutex_is_free_and_plain(const pthread_mutex_t *mutex)
{
    return !(sw_mutex_word(mutex) | (sw_mutex_kind(mutex) & SW_MUTEX_ROBUST_OR_PRIORITY));
}

/* Bits of sw_rwlock_word, below the count of readers. */
#define SW_RWLOCK_WRITE_PHASE 1U
#define SW_RWLOCK_WRITER 2U /* a writer has the lock, or is next */
#define SW_RWLOCK_READER_SHIFT 3

SW_INLINE unsigned sw_rwlock_word(const pthread_rwlock_t *lock)
{
    return SW_PEEK(lock->__data.__readers);
}

/* In the write phase, the readers that it counts are waiting. */
SW_INLINE unsigned sw_rwlock_readers(const pthread_rwlock_t *lock)
{
    return sw_rwlock_word(lock) >> SW_RWLOCK_READER_SHIFT;
}

/* Where the lock keeps its writer's tid, or 0. */
SW_INLINE const int *sw_rwlock_writer_field(const pthread_rwlock_t *lock)
{
    return &lock->__data.__cur_writer;
}

SW_INLINE int sw_rwlock_writer(const pthread_rwlock_t *lock)
{
    return SW_PEEK(*sw_rwlock_writer_field(lock));
}

SW_INLINE bool sw_rwlock_is_shared(const pthread_rwlock_t *lock)
{
    return lock->__data.__shared;
}

SW_INLINE bool sw_rwlock_prefers_writers(const pthread_rwlock_t *lock)
{
    return lock->__data.__flags == PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP;
}

SW_INLINE bool sw_rwlock_would_wait(const pthread_rwlock_t *lock, enum sw_wait_kind kind)
{
    unsigned word = sw_rwlock_word(lock);
    if (kind == SW_WAIT_WRITE_LOCK)
        return word & SW_RWLOCK_WRITER || word >> SW_RWLOCK_READER_SHIFT;
    return word & SW_RWLOCK_WRITER && (word & SW_RWLOCK_WRITE_PHASE || sw_rwlock_prefers_writers(lock));
}

/* Bits of a pthread_once_t. */
#define SW_ONCE_RUNNING 1
#define SW_ONCE_DONE 2

/* Whether a lock other than a mutex is held in this way, going by the int that it begins with. */
SW_INLINE bool sw_first_word_says_held(int word, enum sw_wait_kind kind)
{
    if (kind == SW_WAIT_SPIN_LOCK)
        return sw_spin_lock_is_taken(word);
    if (kind == SW_WAIT_READ_LOCK)
        return (unsigned)word >> SW_RWLOCK_READER_SHIFT;
    return (unsigned)word & (kind == SW_WAIT_ONCE ? SW_ONCE_RUNNING : SW_RWLOCK_WRITER);
}
