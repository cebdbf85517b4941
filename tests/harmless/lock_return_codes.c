/* Depends on the exact results of error-checking, recursive, timed and read-write locks. An agent
 * that tries the lock first or slices the wait can change them, or take them for a deadlock. */
#include "tests/harmless/harmless.h"

static pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;

static void *outsider(void *arg)
{
    check(pthread_mutex_unlock(&checked) == EPERM, "unlock by a non-owner: not EPERM");
    check(pthread_mutex_trylock(&recursive) == EBUSY, "trylock of a held mutex: not EBUSY");
    struct timespec end = after(CLOCK_REALTIME, 30);
    check(pthread_mutex_timedlock(&checked, &end) == ETIMEDOUT, "timedlock: not ETIMEDOUT");
#if __GLIBC_PREREQ(2, 30)
    end = after(CLOCK_MONOTONIC, 30);
    check(pthread_rwlock_clockrdlock(&rwlock, CLOCK_MONOTONIC, &end) == ETIMEDOUT,
          "clockrdlock: not ETIMEDOUT");
#endif
    end.tv_nsec = -1;
    check(pthread_mutex_timedlock(&checked, &end) == EINVAL, "bad deadline: not EINVAL");
    return arg;
}

int main(void)
{
    check(pthread_mutex_lock(&checked) == 0, "lock failed");
    check(pthread_mutex_lock(&checked) == EDEADLK, "relock: not EDEADLK");
    for (int i = 0; i < 1000; i++)
        check(pthread_mutex_lock(&recursive) == 0, "recursive lock failed");
    check(pthread_rwlock_wrlock(&rwlock) == 0, "wrlock failed");
    check(pthread_rwlock_rdlock(&rwlock) == EDEADLK, "rdlock by the writer: not EDEADLK");

    pthread_join(start(outsider, NULL), NULL);

    check(pthread_mutex_destroy(&checked) == EBUSY, "destroy while held: not EBUSY");
    check(pthread_mutex_unlock(&checked) == 0 && pthread_rwlock_unlock(&rwlock) == 0, "unlock failed");
    for (int i = 0; i < 1000; i++)
        check(pthread_mutex_unlock(&recursive) == 0, "recursive unlock failed");
    check(pthread_mutex_unlock(&recursive) == EPERM, "one unlock too many: not EPERM");
    puts("ok");
}
