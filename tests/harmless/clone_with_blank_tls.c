/* Changes its root from a child that shares its memory but has blank thread-local storage, as the sandbox
 * of QtWebEngine does. A hook that reads a thread's variable there, even errno, faults. */
#include <sched.h>
#include <signal.h>

#include "tests/harmless/harmless.h"

static int change_root(void *unused)
{
    (void)unused;
    _exit(chroot("/"));
}

int main(void)
{
    static _Alignas(64) char stack[64 * 1024], storage[64 * 1024];
    if (geteuid() != 0)
        unshare(CLONE_NEWUSER);
    /* A call that fails would fault unwatched too, as it sets errno. */
    if (chroot("/") == 0) {
        pid_t child =
            clone(change_root, stack + sizeof stack, CLONE_VM | CLONE_VFORK | CLONE_SETTLS | SIGCHLD, NULL,
                  NULL, storage + sizeof storage / 2, NULL);
        check(exit_code(child) == 0, "the child failed");
    }
    puts("ok");
}
