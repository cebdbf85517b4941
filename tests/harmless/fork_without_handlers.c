/* Makes children by clone and _Fork, which run no fork handlers. The children have an agent's state but not
 * its thread, and must not wait for it. */
#include <sched.h>
#include <signal.h>

#include "tests/harmless/sandbox.h"

static int work(void *unused)
{
    (void)unused;
    churn(30);
    check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0, "prctl failed");
    exit(7);
}

static int work_confined(void *unused)
{
    (void)unused;
    INSTALL_FILTER(0, PERMIT_BASICS, FORBID_REST);
    churn(30);
    exit(7);
}

int main(void)
{
    static _Alignas(16) char stack[64 << 10];
    churn(30);
    pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (child == 0)
        work(NULL);
    check(exit_code(child) == 7, "the child of the system call failed");
    if ((child = _Fork()) == 0)
        work(NULL);
    check(exit_code(child) == 7, "the child of _Fork failed");
    check(exit_code(clone(work, stack + sizeof stack, SIGCHLD, NULL)) == 7, "the child of clone failed");
    check(exit_code(clone(work_confined, stack + sizeof stack, SIGCHLD, NULL)) == 7,
          "the confined child was killed");
    puts("ok");
}
