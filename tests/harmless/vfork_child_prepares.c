/* Children that share its memory set limits, signals and a filter before exec, as process launchers do.
 * What an agent notes of that would be noted for the parent. */
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>

#include "tests/harmless/sandbox.h"

static int launch(void *path)
{
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    setrlimit(RLIMIT_AS, &(struct rlimit){32 << 20, 32 << 20});
    close(STDIN_FILENO);
    INSTALL_FILTER(0, FORBID(socket), FORBID(clone), FORBID(clone3), PERMIT_REST);
    execl(path, path, "child", NULL);
    _exit(127);
}

int main(int count, char **arguments)
{
    static _Alignas(16) char stack[64 << 10];
    churn(10);
    if (count > 1)
        return 7;
    for (int i = 0; i < 8; i++) {
        pid_t child = clone(launch, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD,
                            i % 2 ? arguments[0] : "/nonexistent");
        check(exit_code(child) == (i % 2 ? 7 : 127), "a child failed");
        churn(10);
    }
    puts("ok");
}
