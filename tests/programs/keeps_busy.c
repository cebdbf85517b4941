/* Uses a core from its start, with or without getting anything done.
 * usage: keeps_busy checksum|solve|flag|closed|accept|brief */
#include <sys/resource.h>
#include <sys/socket.h>

#include "tests/programs/subject.h"

static volatile unsigned long sink;
static volatile double root = 2;
static volatile int ready;

static FRAME void checksum(void)
{
    for (unsigned long sum = 1;; sink = sum)
        sum = sum * 6364136223846793005UL + 1;
}

/* Only floating-point registers change. */
static FRAME void solve(void)
{
    for (double x = root; !ready;)
        root = x = x + 1 / x;
}

static FRAME void await_flag(void)
{
    while (!ready)
        continue;
}

static FRAME void retry_closed(void)
{
    while (fsync(99) < 0)
        sink = sink + 1;
}

static FRAME void retry_accept(void)
{
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64});
    while (dup(listener) >= 0)
        continue;
    while (accept(listener, NULL, NULL) < 0)
        for (int i = 0; i < 5000; i++)
            sink = sink + 1;
}

static inline __attribute__((always_inline)) void count_to(int end)
{
    for (int i = 0; i < end; i++)
        sink = sink * 3 + 1;
}

static FRAME void *brief_job(void *unused)
{
    count_to(450000);
    return unused;
}

static FRAME void between_jobs(void)
{
    count_to(150000);
}

int main(int argc, char **argv)
{
    limit_lifetime();
    if (mode_is(argc, argv, "checksum"))
        checksum();
    if (mode_is(argc, argv, "solve"))
        solve();
    if (mode_is(argc, argv, "flag"))
        await_flag();
    if (mode_is(argc, argv, "closed"))
        retry_closed();
    if (mode_is(argc, argv, "accept"))
        retry_accept();
    for (pthread_t job; clock() < 3 * CLOCKS_PER_SEC; between_jobs())
        if (pthread_create(&job, NULL, brief_job, NULL) == 0)
            pthread_join(job, NULL);
    return 0;
}
