/* Locks itself into an empty directory, with no /proc, /dev or libraries, and goes on working there. */
#include <sched.h>

#include "tests/harmless/sandbox.h"

static void *work(void *unused)
{
    churn(40);
    return unused;
}

static void work_in_thread(void)
{
    pthread_join(start(work, NULL), NULL);
}

static char jail[] = "/tmp/selfwatch-jail-XXXXXX";

static void enter(void)
{
    if (geteuid() != 0)
        unshare(CLONE_NEWUSER);
    if (chroot(jail) == 0)
        check(chdir("/") == 0, "chdir failed");
    work_in_thread();
    in_child(work_in_thread, "a child failed in the jail");
    churn(40);
}

int main(void)
{
    check(mkdtemp(jail) != NULL, "mkdtemp failed");
    in_child(enter, "the jailed process failed");
    check(rmdir(jail) == 0, "something was written into the jail");
    puts("ok");
}
