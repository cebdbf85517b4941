/* Preloaded, stands for a library of threads whose mutexes work, but do not record their owner. */
// build: shared
#include <errno.h>
#include <pthread.h>
#include <sched.h>

int pthread_mutex_trylock(pthread_mutex_t *mutex)
{
    return __atomic_exchange_n(&mutex->__data.__lock, 1, __ATOMIC_ACQUIRE) ? EBUSY : 0;
}

int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    while (__atomic_exchange_n(&mutex->__data.__lock, 1, __ATOMIC_ACQUIRE))
        sched_yield();
    return 0;
}

int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    __atomic_store_n(&mutex->__data.__lock, 0, __ATOMIC_RELEASE);
    return 0;
}

int pthread_mutexattr_setrobust(pthread_mutexattr_t *attributes, int robustness)
{
    (void)attributes;
    return robustness == PTHREAD_MUTEX_STALLED ? 0 : EINVAL;
}
