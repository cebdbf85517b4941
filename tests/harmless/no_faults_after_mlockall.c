/* Locks its memory so that no write to it will fault, as real-time programs do.
 * A fork after the call, however brief, would make every page copy-on-write again. */
#include "tests/harmless/locking.h"

enum { PAGE = 4096, PAGES = 64 };

static long faults(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_minflt;
}

static void lock_and_write(void)
{
    volatile char *pages = map(PAGES * PAGE, PROT_READ | PROT_WRITE, 0);
    check(mlockall(MCL_CURRENT) == 0, "mlockall failed");
    long before = faults();
    for (size_t i = 0; i < PAGES; i++)
        pages[i * PAGE] = 1;
    check(faults() - before < PAGES / 2, "locked pages faulted");
    munlockall();
}

int main(void)
{
    /* Root may pass the limit, so its call succeeds even with an agent's memory. */
    if (setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){USUAL_LOCK_LIMIT, USUAL_LOCK_LIMIT}) == 0)
        lock_and_write();
    if (take_usual_lock_limit())
        lock_and_write();
    puts("ok");
}
