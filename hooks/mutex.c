#include <errno.h>
#include <pthread.h>
#include <threads.h>

#include "agent/core/glibc/mutex.h"
#include "agent/core/locks/lock_orders.h"
#include "agent/core/locks/lock_waits.h"
#include "agent/core/locks/locks.h"
#include "hooks/hook.h"

static int lock_nested(pthread_mutex_t *mutex);
static int lock_slow(pthread_mutex_t *mutex);
static int unlock_slow(pthread_mutex_t *mutex);

SW_INLINE bool is_mine_and_recursive(const pthread_mutex_t *mutex)
{
    return (sw_mutex_kind(mutex) & SW_MUTEX_TYPE) == PTHREAD_MUTEX_RECURSIVE &&
           sw_mutex_held_by(mutex, sw_self);
}

/* Only the outermost hold of a recursive mutex is listed. */
static int taken(pthread_mutex_t *mutex, int error, enum sw_taking how, struct sw_caller caller)
{
    if ((!error || error == EOWNERDEAD) && !sw_mutex_is_nested(mutex))
        sw_locks_taken(mutex, SW_WAIT_MUTEX, how, &caller);
    return error;
}

/* Locking a free, plain mutex cannot fail, so it is listed first and the real call is a jump. If another
 * thread gets in between, the wait is not timed, but the watcher can still find it. */
SW_HOOK(int, pthread_mutex_lock, (pthread_mutex_t * mutex))
{
    if (SW_LIKELY(sw_mutex_is_free_and_plain(mutex) &&
                  sw_locks_push_fast(sw_self, (uintptr_t)mutex, SW_CALLER())))
        return SW_NEXT_KNOWN(pthread_mutex_lock)(mutex);
    return lock_nested(mutex);
}

static SW_OUT_OF_LINE int lock_nested(pthread_mutex_t *mutex)
{
    if (sw_mutex_is_free_and_plain(mutex) && sw_locks_push_nested(sw_self, (uintptr_t)mutex, SW_CALLER()))
        return SW_NEXT_KNOWN(pthread_mutex_lock)(mutex);
    return lock_slow(mutex);
}

static SW_OUT_OF_LINE int lock_slow(pthread_mutex_t *mutex)
{
    struct sw_caller caller = SW_CALLER();
    __typeof__(sw_hook_pthread_mutex_lock) *lock = SW_NEXT(pthread_mutex_lock);
    if (!sw_mutex_word(mutex))
        return taken(mutex, lock(mutex), SW_TAKEN_FOR_SURE, caller);
    if (is_mine_and_recursive(mutex))
        return lock(mutex);
    struct sw_lock_wait wait;
    sw_lock_wait_begin(&wait, mutex, SW_WAIT_MUTEX, sw_mutex_owner_field(mutex), &caller);
    int error = lock(mutex);
    sw_lock_wait_end(&wait, error);
    return taken(mutex, error, SW_TAKEN_FOR_SURE, caller);
}

SW_HOOK(int, pthread_mutex_trylock, (pthread_mutex_t * mutex))
{
    return taken(mutex, SW_NEXT(pthread_mutex_trylock)(mutex), SW_TAKEN_IF_POSSIBLE, SW_CALLER());
}

#define TIMED(name, parameters, arguments, as_errno)                                                    \
    SW_HOOK(int, name, parameters)                                                                      \
    {                                                                                                   \
        struct sw_caller caller = SW_CALLER();                                                          \
        struct sw_lock_wait wait = {0};                                                                 \
        if (sw_mutex_word(mutex) && !sw_mutex_held_by(mutex, sw_self))                                  \
            sw_lock_wait_begin(&wait, mutex, SW_WAIT_TIMED_LOCK, sw_mutex_owner_field(mutex), &caller); \
        int error = SW_FORWARD(name, arguments);                                                        \
        sw_lock_wait_end(&wait, as_errno);                                                              \
        return taken(mutex, error, SW_TAKEN_IF_POSSIBLE, caller);                                       \
    }

TIMED(pthread_mutex_timedlock, (pthread_mutex_t * mutex, const struct timespec *until), (mutex, until), error)
TIMED(pthread_mutex_clocklock, (pthread_mutex_t * mutex, clockid_t clock, const struct timespec *until),
      (mutex, clock, until), error)

/* The mutex may be unmapped the moment it is unlocked, so all is done before. */
SW_HOOK(int, pthread_mutex_unlock, (pthread_mutex_t * mutex))
{
    if (SW_LIKELY(!SW_HOLDS_ARE_CHARGED() && !sw_mutex_is_nested(mutex) &&
                  sw_locks_pop_fast(sw_self, (uintptr_t)mutex)))
        return SW_NEXT_KNOWN(pthread_mutex_unlock)(mutex);
    return unlock_slow(mutex);
}

static void releasing(pthread_mutex_t *mutex)
{
    const struct sw_thread *self = sw_self;
    int type = sw_mutex_kind(mutex) & (SW_MUTEX_TYPE | SW_MUTEX_ROBUST_OR_PRIORITY);
    bool anyone_may = type == PTHREAD_MUTEX_NORMAL || type == PTHREAD_MUTEX_ADAPTIVE_NP;
    if (anyone_may && self->real && sw_mutex_owner(mutex) && !sw_mutex_held_by(mutex, self))
        sw_lock_hand_over(mutex);
    if (!sw_mutex_is_nested(mutex))
        sw_locks_releasing(mutex);
}

static SW_OUT_OF_LINE int unlock_slow(pthread_mutex_t *mutex)
{
    SW_CHARGE_HOLDER(mutex);
    releasing(mutex);
    return SW_NEXT(pthread_mutex_unlock)(mutex);
}

static int errno_of_c11(int status)
{
    return status == thrd_success ? 0 : status == thrd_timedout ? ETIMEDOUT : EINVAL;
}

/* C11's mutex is a pthread mutex, but the C library calls its own functions for it. 0 is success here too. */
SW_HOOK(int, mtx_lock, (pthread_mutex_t * mutex))
{
    struct sw_caller caller = SW_CALLER();
    struct sw_lock_wait wait = {0};
    if (sw_mutex_word(mutex) && !is_mine_and_recursive(mutex))
        sw_lock_wait_begin(&wait, mutex, SW_WAIT_MUTEX, sw_mutex_owner_field(mutex), &caller);
    int error = SW_NEXT(mtx_lock)(mutex);
    sw_lock_wait_end(&wait, errno_of_c11(error));
    return taken(mutex, error, SW_TAKEN_FOR_SURE, caller);
}

SW_HOOK(int, mtx_trylock, (pthread_mutex_t * mutex))
{
    return taken(mutex, SW_NEXT(mtx_trylock)(mutex), SW_TAKEN_IF_POSSIBLE, SW_CALLER());
}

TIMED(mtx_timedlock, (pthread_mutex_t * mutex, const struct timespec *until), (mutex, until),
      errno_of_c11(error))

SW_HOOK(int, mtx_unlock, (pthread_mutex_t * mutex))
{
    SW_CHARGE_HOLDER(mutex);
    releasing(mutex);
    return SW_NEXT(mtx_unlock)(mutex);
}
