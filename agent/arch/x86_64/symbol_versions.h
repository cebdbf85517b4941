/* agent/arch/symbol_versions.h for x86-64. versions.map must have every version named here. */
#pragma once

// clang-format off
#define SW_LATER_SYMBOLS(X) /* name, version */ \
    X(preadv2, "2.26") X(preadv64v2, "2.26") X(pwritev2, "2.26") X(pwritev64v2, "2.26") \
    X(memfd_create, "2.27") X(fcntl64, "2.28") X(statx, "2.28") X(getdents64, "2.30") \
    X(stat, "2.33") X(lstat, "2.33") X(fstat, "2.33") X(fstatat, "2.33") \
    X(stat64, "2.33") X(lstat64, "2.33") X(fstat64, "2.33") X(fstatat64, "2.33") \
    X(close_range, "2.34") X(closefrom, "2.34") X(execveat, "2.34") X(epoll_pwait2, "2.35") \
    X(pidfd_send_signal, "2.36") X(pidfd_spawn, "2.39") X(pidfd_spawnp, "2.39") X(openat2, "2.43")

#define SW_LATER_THREAD_SYMBOLS(X) /* name, version in libpthread */ \
    X(call_once, "2.28") X(cnd_wait, "2.28") X(cnd_timedwait, "2.28") \
    X(mtx_init, "2.28") X(mtx_lock, "2.28") X(mtx_timedlock, "2.28") X(mtx_trylock, "2.28") X(mtx_unlock, "2.28") \
    X(thrd_create, "2.28") X(thrd_detach, "2.28") X(thrd_join, "2.28") \
    X(pthread_cond_clockwait, "2.30") X(pthread_mutex_clocklock, "2.30") \
    X(pthread_rwlock_clockrdlock, "2.30") X(pthread_rwlock_clockwrlock, "2.30") X(pthread_clockjoin_np, "2.31")

#define SW_OLDEST_SYMBOLS(X) /* name, version */ \
    X(pthread_cond_wait, "2.2.5") X(pthread_cond_timedwait, "2.2.5") \
    X(posix_spawn, "2.2.5") X(posix_spawnp, "2.2.5") X(quick_exit, "2.10")
// clang-format on
