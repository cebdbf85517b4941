/* Runs a command under a seccomp filter that imitates a platform: under_filter NAME PROGRAM [ARGS...] */
#include <sched.h>

#include "tests/harmless/sandbox.h"

#define FAIL(name, error) ON_CALL(name, SECCOMP_RET_ERRNO | (error))
/* The calls that Linux 4.18 lacks are those from 424 on. */
#define LINUX_4_18 BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, 424, 0, 1), VERDICT(SECCOMP_RET_ERRNO | ENOSYS)
#define DOCKER FAIL(unshare, EPERM), FAIL(setns, EPERM), FAIL(perf_event_open, EPERM), FAIL(ptrace, EPERM)
/* Refuses a thread that does not share descriptors. */
#define ONLY_USUAL_THREADS                                                       \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 0, 4),                        \
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)), \
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, CLONE_THREAD | CLONE_FILES),         \
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, CLONE_THREAD, 0, 1), VERDICT(SECCOMP_RET_ERRNO | EPERM)
#define ONLY_THREADS                                                             \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 0, 3),                        \
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)), \
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, CLONE_THREAD, 1, 0), VERDICT(SECCOMP_RET_KILL_PROCESS)

int main(int count, char **arguments)
{
    check(count > 2, "usage: under_filter NAME PROGRAM [ARGS...]");
    const char *name = arguments[1];
    if (strcmp(name, "old-docker") == 0)
        INSTALL_FILTER(0, LINUX_4_18, DOCKER, PERMIT_REST);
    else if (strcmp(name, "only-usual-threads") == 0)
        INSTALL_FILTER(0, LINUX_4_18, DOCKER, ONLY_USUAL_THREADS, PERMIT_REST);
    else if (strcmp(name, "kills-for-timers") == 0)
        INSTALL_FILTER(0, FORBID(timer_create), PERMIT_REST);
    else if (strcmp(name, "kills-for-fork") == 0)
        INSTALL_FILTER(0, FAIL(clone3, ENOSYS), ONLY_THREADS, PERMIT_REST);
    else if (strcmp(name, "kills-for-mlock2") == 0)
        INSTALL_FILTER(0, FORBID(mlock2), PERMIT_REST);
    else if (strcmp(name, "kills-for-both-mlocks") == 0)
        INSTALL_FILTER(0, FORBID(mlock), FORBID(mlock2), PERMIT_REST);
    else if (strcmp(name, "refuses-mlockall") == 0)
        INSTALL_FILTER(0, FAIL(mlockall, ENOMEM), PERMIT_REST);
    else
        check(0, "no such filter");
    execv(arguments[2], arguments + 2);
    check(0, "exec failed");
}
