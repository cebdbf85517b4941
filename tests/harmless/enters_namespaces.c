/* Enters namespaces as a container runtime does, and then forks and starts threads.
 * setns refuses a process that shares its root directory with another thread. */
#include <fcntl.h>
#include <sched.h>

#include "tests/harmless/sandbox.h"

static void *work(void *unused)
{
    churn(30);
    return unused;
}

static void as_init(void)
{
    check(getpid() == 1, "the first child is not process 1");
    pthread_join(start(work, NULL), NULL);
    check(wait(NULL) < 0 && errno == ECHILD, "process 1 has a child that it did not start");
}

static void enter(void)
{
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC) != 0) {
        check(errno != EINVAL, "unshare says the process has several threads");
        return;
    }
    churn(30);
    int mounts = open("/proc/self/ns/mnt", O_RDONLY);
    check(setns(mounts, CLONE_NEWNS) == 0 || errno == EPERM, "setns failed");
    if (unshare(CLONE_NEWPID) == 0)
        in_child(as_init, "process 1 failed");
    churn(30);
}

int main(void)
{
    in_child(enter, "the child failed");
    enter();
    puts("ok");
}
