/* Sets limits to nothing, as privilege-separated workers do: no file may grow, no task start, no signal
 * queue. */
#include <signal.h>
#include <sys/resource.h>

#include "tests/harmless/sandbox.h"

static void forbid(int resource)
{
    check(setrlimit(resource, &(struct rlimit){0, 0}) == 0, "setrlimit failed");
}

static void work(void)
{
    churn(60);
}

static void no_file_size(void)
{
    forbid(RLIMIT_FSIZE);
    work();
    in_child(work, "a child died of the limit on file size");
}

static void no_tasks(void)
{
    forbid(RLIMIT_NPROC);
    if (geteuid() == 0 && setuid(NOBODY) != 0)
        check(errno == EINVAL || errno == EPERM, "setuid failed");
    check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0, "prctl failed");
    work();
}

static void no_queued_signals(void)
{
    forbid(RLIMIT_SIGPENDING);
    work();
    if (geteuid() == 0 && setuid(NOBODY) == 0)
        check_all_threads("Uid:\t65534\t65534\t65534\t65534\n", "a thread is still root");
}

int main(void)
{
    in_child(no_file_size, "died of the limit on file size");
    in_child(no_tasks, "died of the limit on tasks");
    in_child(no_queued_signals, "died of the limit on signals");
    puts("ok");
}
