/* With a cancellation pending, makes calls that are not cancellation points. An agent's work inside them
 * must not act on it. */

#include "tests/harmless/sandbox.h"

static int finished;

static void *work(void *unused)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_cancel(pthread_self());
    pthread_mutex_lock(&lock);
    churn(60);
    pthread_mutex_unlock(&lock);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    execl("/nonexistent", "nonexistent", NULL);
    pid_t child = fork();
    if (child == 0)
        _exit(7);
    finished = child;
    pthread_testcancel();
    return unused;
}

int main(void)
{
    void *result = NULL;
    pthread_join(start(work, NULL), &result);
    check(finished && result == PTHREAD_CANCELED, "the thread was cancelled in the wrong place");
    check(exit_code(finished) == 7, "the child was cancelled");
    puts("ok");
}
