/* Helpers of the harmless programs that confine themselves. */
#pragma once
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "tests/harmless/harmless.h"

/* The headers of old kernels lack these calls. */
#ifndef SYS_clone3
#define SYS_clone3 435
#endif
#ifndef SYS_close_range
#define SYS_close_range 436
#endif

#define NOBODY 65534
#define VERDICT(action) BPF_STMT(BPF_RET | BPF_K, action)
#define ON_CALL(name, action) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), VERDICT(action)
#define PERMIT(name) ON_CALL(name, SECCOMP_RET_ALLOW)
#define FORBID(name) ON_CALL(name, SECCOMP_RET_KILL_PROCESS)
#define PERMIT_REST VERDICT(SECCOMP_RET_ALLOW)
#define FORBID_REST VERDICT(SECCOMP_RET_KILL_PROCESS)
/* What churn needs, and a thread or a process to end. */
#define PERMIT_BASICS                                                                            \
    PERMIT(write), PERMIT(brk), PERMIT(mmap), PERMIT(munmap), PERMIT(mprotect), PERMIT(madvise), \
        PERMIT(futex), PERMIT(clock_gettime), PERMIT(rt_sigprocmask), PERMIT(exit), PERMIT(exit_group)

#define INSTALL_FILTER(flags, ...)                                                                           \
    do {                                                                                                     \
        struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)), \
                                      __VA_ARGS__};                                                          \
        install_filter(flags, &(struct sock_fprog){sizeof rules / sizeof *rules, rules});                    \
    } while (0)

static inline void install_filter(unsigned long flags, const struct sock_fprog *filter)
{
    check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0, "prctl failed");
    if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, filter) != 0)
        check(errno == ENOSYS || errno == EPERM, "the filter was refused");
}

/* Runs what cannot be undone in a child, which must live to its end. */
static inline void in_child(void (*body)(void), const char *problem)
{
    pid_t child = fork();
    if (child == 0) {
        churn(10);
        body();
        exit(0);
    }
    check(exit_code(child) == 0, problem);
}
