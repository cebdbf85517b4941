/* Read-write locks, spin locks and pthread_once. None of them says who holds it, so the threads' own lists
 * must. */
#include <pthread.h>

#include "agent/core/glibc/mutex.h"
#include "agent/core/locks/lock_waits.h"
#include "agent/core/locks/locks.h"
#include "hooks/hook.h"

SW_INLINE int taken(const void *lock, int error, enum sw_wait_kind kind, enum sw_taking how,
                    struct sw_caller caller)
{
    if (!error &&
        (how != SW_TAKEN_FOR_SURE || !sw_locks_push_fast(sw_self, sw_held_tagged(lock, kind), caller)))
        sw_locks_taken(lock, kind, how, &caller);
    return error;
}

/* A lock that looks free may still be waited for, so the call is marked then too, but no clock is read. */
SW_INLINE int acquire(void *lock, int (*real)(void *), bool looks_taken, enum sw_wait_kind kind,
                      struct sw_caller caller)
{
    struct sw_thread *self = sw_self;
    int error;
    if (SW_LIKELY(!looks_taken && self->real)) {
        struct sw_call outer = sw_call_begin(self, kind, (uintptr_t)lock, caller);
        error = real(lock);
        sw_call_end(self, &outer);
    } else {
        struct sw_lock_wait wait = {0};
        if (looks_taken)
            sw_lock_wait_begin(&wait, lock, kind,
                               kind == SW_WAIT_SPIN_LOCK ? NULL : sw_rwlock_writer_field(lock), &caller);
        error = real(lock);
        sw_lock_wait_end(&wait, error);
    }
    return taken(lock, error, kind, SW_TAKEN_FOR_SURE, caller);
}

#define ACQUIRES(name, kind, looks_taken)                                    \
    SW_HOOK(int, name, (void *lock))                                         \
    {                                                                        \
        return acquire(lock, SW_NEXT(name), looks_taken, kind, SW_CALLER()); \
    }

#define TRIES(name, kind)                                                                 \
    SW_HOOK(int, name, (void *lock))                                                      \
    {                                                                                     \
        return taken(lock, SW_NEXT(name)(lock), kind, SW_TAKEN_IF_POSSIBLE, SW_CALLER()); \
    }

#define TIMED(name, kind, parameters, arguments)                                                        \
    SW_HOOK(int, name, parameters)                                                                      \
    {                                                                                                   \
        struct sw_caller caller = SW_CALLER();                                                          \
        struct sw_lock_wait wait = {0};                                                                 \
        if (sw_rwlock_would_wait(lock, kind))                                                           \
            sw_lock_wait_begin(&wait, lock, SW_WAIT_TIMED_LOCK, sw_rwlock_writer_field(lock), &caller); \
        int error = SW_FORWARD(name, arguments);                                                        \
        sw_lock_wait_end(&wait, error);                                                                 \
        return taken(lock, error, kind, SW_TAKEN_IF_POSSIBLE, caller);                                  \
    }

// clang-format off
ACQUIRES(pthread_rwlock_rdlock, SW_WAIT_READ_LOCK,  sw_rwlock_would_wait(lock, SW_WAIT_READ_LOCK))
ACQUIRES(pthread_rwlock_wrlock, SW_WAIT_WRITE_LOCK, sw_rwlock_would_wait(lock, SW_WAIT_WRITE_LOCK))
ACQUIRES(pthread_spin_lock,     SW_WAIT_SPIN_LOCK,  sw_spin_lock_is_taken(SW_PEEK(*(int *)lock)))

TRIES(pthread_rwlock_tryrdlock, SW_WAIT_READ_LOCK)
TRIES(pthread_rwlock_trywrlock, SW_WAIT_WRITE_LOCK)
TRIES(pthread_spin_trylock,     SW_WAIT_SPIN_LOCK)

TIMED(pthread_rwlock_timedrdlock, SW_WAIT_READ_LOCK,  (void *lock, const struct timespec *until), (lock, until))
TIMED(pthread_rwlock_timedwrlock, SW_WAIT_WRITE_LOCK, (void *lock, const struct timespec *until), (lock, until))
TIMED(pthread_rwlock_clockrdlock, SW_WAIT_READ_LOCK,  (void *lock, clockid_t clock, const struct timespec *until), (lock, clock, until))
TIMED(pthread_rwlock_clockwrlock, SW_WAIT_WRITE_LOCK, (void *lock, clockid_t clock, const struct timespec *until), (lock, clock, until))
// clang-format on

/* Another thread may release a read-write or spin lock for its holder. Such a lock has no owner that can be
 * trusted. */
static void releasing(const void *lock, enum sw_wait_kind likely_kind)
{
    struct sw_thread *self = sw_self;
    if (!sw_locks_pop_fast(self, sw_held_tagged(lock, likely_kind)) && !sw_locks_releasing(lock) &&
        self->real && self->held_count < SW_MAX_HELD / 2)
        sw_lock_hand_over(lock);
}

SW_HOOK(int, pthread_rwlock_unlock, (pthread_rwlock_t * lock))
{
    SW_CHARGE_HOLDER(lock);
    releasing(lock, sw_rwlock_writer(lock) ? SW_WAIT_WRITE_LOCK : SW_WAIT_READ_LOCK);
    return SW_NEXT(pthread_rwlock_unlock)(lock);
}

SW_HOOK(int, pthread_spin_unlock, (void *lock))
{
    SW_CHARGE_HOLDER(lock);
    releasing(lock, SW_WAIT_SPIN_LOCK);
    return SW_NEXT(pthread_spin_unlock)(lock);
}

struct once {
    int *control;
    void (*routine)(void);
    struct sw_caller caller;
    struct sw_call outer;
};
static __thread struct once *entering;

/* The one thread that gets here is no longer waiting, but holds what the others wait for. */
static void run_routine(void)
{
    struct once *once = entering;
    sw_call_end(sw_self, &once->outer);
    sw_locks_taken(once->control, SW_WAIT_ONCE, SW_TAKEN_IF_POSSIBLE, &once->caller);
    once->routine();
    sw_locks_releasing(once->control);
}

static int first_time(int (*real)(int *, void (*)(void)), struct once once)
{
    struct sw_thread *self = sw_thread_current();
    if (!self)
        return real(once.control, once.routine);
    struct once *interrupted = entering;
    once.outer = sw_call_begin(self, SW_WAIT_ONCE, (uintptr_t)once.control, once.caller);
    entering = &once;
    int error = real(once.control, run_routine);
    entering = interrupted;
    sw_call_end(self, &once.outer);
    return error;
}

#define ONCE(name)                                                                           \
    SW_HOOK(int, name, (int *control, void (*routine)(void)))                                \
    {                                                                                        \
        if (SW_LIKELY(SW_PEEK(*control) & SW_ONCE_DONE))                                     \
            return SW_NEXT(name)(control, routine);                                          \
        return first_time(SW_NEXT(name), (struct once){control, routine, SW_CALLER(), {0}}); \
    }

ONCE(pthread_once)
ONCE(call_once)
