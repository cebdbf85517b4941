/* What glibc keeps in a mutex. Context: signal. */
#pragma once
#include <pthread.h>

#include "agent/core/thread.h"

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
