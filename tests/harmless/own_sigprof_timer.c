/* Profiles itself with SIGPROF and ITIMER_PROF, then stops. An agent could take over the handler,
 * change the timer, or feed its own ticks to the program's handler. */
#include <signal.h>
#include <sys/time.h>

#include "tests/harmless/harmless.h"

static volatile sig_atomic_t ticks;

static void on_tick(int sig)
{
    (void)sig;
    ticks++;
}

int main(void)
{
    struct sigaction action = {.sa_handler = on_tick, .sa_flags = SA_RESTART}, old;
    struct itimerval every = {{0, 20000}, {0, 20000}}, off = {{0, 0}, {0, 0}}, before;
    burn(50);
    sigaction(SIGPROF, &action, &old);
    setitimer(ITIMER_PROF, &every, &before);
    check(old.sa_handler == SIG_DFL || old.sa_handler == SIG_IGN, "SIGPROF already had a handler");
    check(!timerisset(&before.it_value), "ITIMER_PROF was already running");

    /* The timer counts sampled CPU time, which can lag on a busy machine. */
    for (int i = 0; i < 300 && ticks < 20; i++)
        burn(5);
    check(ticks >= 1, "our ticks did not arrive");
    setitimer(ITIMER_PROF, &off, &before);
    check(before.it_interval.tv_usec == 20000, "the timer's interval was changed");

    ticks = 0;
    burn(150);
    check(ticks == 0, "ticks arrived while our timer was off");
    sigaction(SIGPROF, NULL, &old);
    check(old.sa_handler == on_tick, "our handler was replaced");
    puts("ok");
}
