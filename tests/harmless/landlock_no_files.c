/* Gives up all access to files with Landlock, and goes on to start threads and children. */
#include <fcntl.h>
#include <linux/landlock.h>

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

int main(void)
{
    struct landlock_ruleset_attr everything = {.handled_access_fs = (LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1};
    long rules = syscall(SYS_landlock_create_ruleset, &everything, sizeof everything, 0);
    check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0, "prctl failed");
    if (rules >= 0) {
        check(syscall(SYS_landlock_restrict_self, rules, 0) == 0, "the rules were refused");
        check(open("/dev/null", O_RDONLY) < 0, "the rules do not apply");
    }
    work_in_thread();
    in_child(work_in_thread, "the child failed");
    puts("ok");
}
