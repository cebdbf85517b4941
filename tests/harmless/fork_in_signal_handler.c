/* A single-threaded program forks from a handler that interrupts malloc, as crash reporters and watchdogs do.
 * With an agent's thread in the process, glibc's fork waits for the lock that the interrupted call holds. */
#include <signal.h>
#include <sys/time.h>

#include "tests/harmless/harmless.h"

static volatile sig_atomic_t forks;

static void on_alarm(int number)
{
    (void)number;
    int saved_errno = errno;
    pid_t child = fork();
    if (child == 0)
        _exit(7);
    check(exit_code(child) == 7, "the child failed");
    forks++;
    errno = saved_errno;
}

int main(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
    while (forks < 40) {
        int before = forks;
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 500}, NULL);
        while (forks == before)
            churn(1);
    }
    puts("ok");
}
