/* Forks from a worker, with handlers that lock and allocate. Each child ends when its only thread returns. */
#include "tests/harmless/harmless.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic int done;

static void take(void)
{
    pthread_mutex_lock(&lock);
    churn(1);
}

static void release(void)
{
    churn(1);
    pthread_mutex_unlock(&lock);
}

static void *fork_children(void *unused)
{
    for (int i = 0; i < 10; i++) {
        pid_t child = fork();
        if (child == 0) {
            take();
            release();
            churn(10);
            return unused;
        }
        check(exit_code(child) == 0, "a child failed");
    }
    done = 1;
    return unused;
}

int main(void)
{
    pthread_atfork(take, release, release);
    pthread_t forker = start(fork_children, NULL);
    while (!done) {
        take();
        release();
        usleep(200);
    }
    pthread_join(forker, NULL);
    puts("ok");
}
