/* Bounded waits of one thread for another, which no hook sees. Context: signal. */
#pragma once
#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/wait.h>

#include "agent/core/base/base.h"

#define SW_FOR_EVER (UINT64_MAX / 2)

/* Returns whether *word has another value than `value` by the deadline. */
static inline bool sw_await_change(_Atomic int *word, int value, uint64_t deadline_ns)
{
    struct timespec deadline = sw_timespec(deadline_ns);
    while (atomic_load(word) == value)
        if (SW_SYSCALL(futex, word, FUTEX_WAIT_BITSET_PRIVATE, value, &deadline, NULL,
                       FUTEX_BITSET_MATCH_ANY) == -ETIMEDOUT)
            return atomic_load(word) != value;
    return true;
}

static inline void sw_wake_all(_Atomic int *word)
{
    SW_SYSCALL(futex, word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

static inline void sw_announce(_Atomic int *word, int value)
{
    atomic_store(word, value);
    sw_wake_all(word);
}

/* Waits until the kernel no longer counts a thread that is ending. */
static inline void sw_await_thread_gone(int tid)
{
    long pid = SW_SYSCALL(getpid);
    /* A debugger may keep the thread a zombie, so this wait is bounded. */
    for (int naps = 0; naps < 5000 && SW_SYSCALL(tgkill, pid, tid, 0) == 0; naps++)
        sw_nap(20 * SW_MICROSECOND);
    /* The kernel takes the thread off its list a moment after freeing its id, under a lock that waitid takes
     * too. */
    siginfo_t nothing;
    SW_SYSCALL(waitid, P_PID, pid, &nothing, WEXITED | WNOHANG | WNOWAIT, NULL);
}
