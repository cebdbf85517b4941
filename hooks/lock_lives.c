/* After a call that sets up or destroys a lock, the same address holds another lock. */
#include "agent/core/locks/lock_lives.h"

#include "hooks/hook.h"

#define RENEWS(set_up, name, parameters, arguments) \
    SW_HOOK(int, name, parameters)                  \
    {                                               \
        sw_lock_renewed(lock, set_up);              \
        return SW_FORWARD(name, arguments);         \
    }

// clang-format off
RENEWS(true,  pthread_mutex_init,     (void *lock, const void *attributes), (lock, attributes))
RENEWS(true,  pthread_rwlock_init,    (void *lock, const void *attributes), (lock, attributes))
RENEWS(true,  pthread_spin_init,      (void *lock, int shared), (lock, shared))
RENEWS(true,  mtx_init,               (void *lock, int type), (lock, type))
RENEWS(false, pthread_mutex_destroy,  (void *lock), (lock))
RENEWS(false, pthread_rwlock_destroy, (void *lock), (lock))
RENEWS(false, pthread_spin_destroy,   (void *lock), (lock))
// clang-format on
