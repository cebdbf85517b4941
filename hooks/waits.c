/* Waits for work or for a signal from another thread. They are marked, so that the watcher can see what a
 * thread needs to go on, but not timed: no lock's holder is delaying them. */
#include <pthread.h>

#include "agent/core/locks/lock_waits.h"
#include "hooks/call.h"

#define WAITS(kind, object, name, parameters, arguments)                      \
    SW_HOOK(int, name, parameters)                                            \
    {                                                                         \
        if ((kind) == SW_WAIT_CONDITION || (kind) == SW_WAIT_TIMED_CONDITION) \
            SW_CHARGE_HOLDER(object);                                         \
        SW_CALL_BODY(int, name, arguments, kind, object, (void)0);            \
    }

// clang-format off
WAITS(SW_WAIT_CONDITION,       mutex, pthread_cond_wait,      (void *condition, void *mutex), (condition, mutex))
WAITS(SW_WAIT_CONDITION,       mutex, cnd_wait,               (void *condition, void *mutex), (condition, mutex))
WAITS(SW_WAIT_TIMED_CONDITION, mutex, pthread_cond_timedwait, (void *condition, void *mutex, const struct timespec *until), (condition, mutex, until))
WAITS(SW_WAIT_TIMED_CONDITION, mutex, cnd_timedwait,          (void *condition, void *mutex, const struct timespec *until), (condition, mutex, until))
WAITS(SW_WAIT_TIMED_CONDITION, mutex, pthread_cond_clockwait, (void *condition, void *mutex, clockid_t clock, const struct timespec *until), (condition, mutex, clock, until))
WAITS(SW_WAIT_SEMAPHORE,   semaphore, sem_wait,               (void *semaphore), (semaphore))
WAITS(SW_WAIT_BARRIER,       barrier, pthread_barrier_wait,   (void *barrier), (barrier))
// clang-format on

/* A thread that waits on a semaphore that it has just made asks to be woken; it wants nobody's lock. */
SW_HOOK(int, sem_init, (void *semaphore, int shared, unsigned value))
{
    struct sw_thread *self = sw_self;
    if (self->real)
        SW_POKE(self->newest_semaphore, (uintptr_t)semaphore);
    return SW_FORWARD(sem_init, (semaphore, shared, value));
}

/* Waits on glibc's first condition variables are only passed on. */
SW_HOOK(int, oldest_pthread_cond_wait, (void *condition, void *mutex))
{
    return SW_NEXT(oldest_pthread_cond_wait)(condition, mutex);
}

SW_HOOK(int, oldest_pthread_cond_timedwait, (void *condition, void *mutex, const struct timespec *until))
{
    return SW_NEXT(oldest_pthread_cond_timedwait)(condition, mutex, until);
}
