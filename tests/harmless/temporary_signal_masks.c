/* Waits with masks that let one signal through, between bursts of work with all signals blocked by system
 * call. A sampling signal left pending by the work would end the wait early. */
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/time.h>

#include "tests/harmless/harmless.h"

static volatile sig_atomic_t rang;

static void on_alarm(int number)
{
    rang = number;
}

int main(void)
{
    sigset_t none;
    sigemptyset(&none);
    signal(SIGALRM, on_alarm);
    int events = epoll_create1(0);
    unsigned long all = ~0UL;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, NULL, sizeof all);
    for (int i = 0; i < 12; i++) {
        struct timespec brief = {.tv_nsec = 1000000};
        burn(25);
        if (i % 4 == 0) {
            rang = 0;
            setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 2000}, NULL);
            sigsuspend(&none);
            check(rang, "sigsuspend returned without a signal");
        } else if (i % 4 == 1) {
            check(ppoll(NULL, 0, &brief, &none) == 0, "ppoll was interrupted");
        } else if (i % 4 == 2) {
            check(pselect(0, NULL, NULL, NULL, &brief, &none) == 0, "pselect was interrupted");
        } else {
            check(epoll_pwait(events, &(struct epoll_event){0}, 1, 1, &none) == 0,
                  "epoll_pwait was interrupted");
        }
    }
    puts("ok");
}
