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

static void leave_with_seven(void)
{
    _exit(7);
}

int main(void)
{
    pid_t child = fork();
    if (child == 0) {
        atexit(leave_with_seven);
        pthread_exit(NULL);
    }
    check(exit_code(child) == 7, "a child's exit handlers did not run");
    atexit(report);
    pthread_detach(start(worker, NULL));
    pthread_detach(start(worker, NULL));
    pthread_exit(NULL);
}
