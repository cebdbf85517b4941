/* Forks repeatedly while other threads allocate; each child allocates too, which glibc supports.
 * An agent's lock held by another thread at the moment of fork stays locked in the child. */
#include <signal.h>
#include <stdatomic.h>

#include "tests/harmless/harmless.h"

static atomic_int stop;

static void *storm(void *arg)
{
    while (!stop)
        churn(1);
    return arg;
}

int main(void)
{
    pthread_t a = start(storm, NULL), b = start(storm, NULL);
    for (int i = 0; i < 60; i++) {
        pid_t pid = fork();
        if (pid == 0) {
            alarm(5);
            for (int n = 1; n <= 200; n++) {
                void *volatile p = malloc(n * 100);
                free(p);
            }
            _exit(0);
        }
        int code = exit_code(pid);
        check(code != 128 + SIGALRM, "a child hung in malloc");
        check(code == 0, "a child crashed");
    }
    stop = 1;
    pthread_join(a, NULL);
    pthread_join(b, NULL);
    puts("ok");
}
