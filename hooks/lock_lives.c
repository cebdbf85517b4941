/* After any of these, a lock at the same address is another lock. */
#include "agent/core/lock_lives.h"

#include "hooks/hook.h"

// NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own
#define RENEWS(name, parameters, arguments) \
    SW_HOOK(int, name, parameters)          \
    {                                       \
        sw_lock_lives_end(lock, 1);         \
        return SW_NEXT(name) arguments;     \
    }

// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
RENEWS(pthread_mutex_init,     (void *lock, const void *attributes), (lock, attributes))
RENEWS(pthread_rwlock_init,    (void *lock, const void *attributes), (lock, attributes))
RENEWS(pthread_spin_init,      (void *lock, int shared), (lock, shared))
RENEWS(mtx_init,               (void *lock, int type), (lock, type))
RENEWS(pthread_mutex_destroy,  (void *lock), (lock))
RENEWS(pthread_rwlock_destroy, (void *lock), (lock))
RENEWS(pthread_spin_destroy,   (void *lock), (lock))
// clang-format on
