/* Puts one filter on all its threads at once, lets a worker end under it, and leaves through exit. */
#include "tests/harmless/sandbox.h"

static pthread_barrier_t step;

static void *work(void *unused)
{
    churn(20);
    pthread_barrier_wait(&step);
    churn(100);
    pthread_barrier_wait(&step);
    return unused;
}

int main(void)
{
    pthread_barrier_init(&step, NULL, 2);
    pthread_t worker = start(work, NULL);
    churn(20);
    pthread_barrier_wait(&step);
    INSTALL_FILTER(SECCOMP_FILTER_FLAG_TSYNC, PERMIT_BASICS, FORBID_REST);
    churn(100);
    pthread_barrier_wait(&step);
    pthread_join(worker, NULL);
    exit(write(STDOUT_FILENO, "ok\n", 3) != 3);
}
