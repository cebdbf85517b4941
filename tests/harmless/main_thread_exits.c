/* main calls pthread_exit, so the process ends when the last worker returns.
 * An agent's own thread keeps the process alive for ever, and the exit handlers never run. */
#include <stdatomic.h>

#include "tests/harmless/harmless.h"

static atomic_int finished;

static void *worker(void *arg)
{
    churn(100);
    finished++;
    return arg;
}

static void report(void)
{
    check(finished == 2, "exit handlers ran before the workers were done");
    puts("ok");
}

int main(void)
{
    atexit(report);
    pthread_detach(start(worker, NULL));
    pthread_detach(start(worker, NULL));
    pthread_exit(NULL);
}
