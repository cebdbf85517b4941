/* Times calls out by jumping from a handler, on and off a signal stack, so that hooks never see them return.
 */
#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>

#include "tests/harmless/harmless.h"

static sigjmp_buf back;
static int ends[2];

static void on_alarm(int number)
{
    siglongjmp(back, number);
}

static void time_out(int call)
{
    char byte;
    if (sigsetjmp(back, 1))
        return;
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 1000}, NULL);
    if (call == 0)
        (void)!read(ends[0], &byte, 1);
    else if (call == 1)
        poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, -1);
    else if (call == 2)
        sleep(10);
    else
        burn(10000);
    check(0, "a call returned early");
}

int main(void)
{
    static char stack[64 << 10];
    check(pipe(ends) == 0, "pipe failed");
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    for (int i = 0; i < 120; i++) {
        sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm, .sa_flags = i % 3 ? SA_ONSTACK : 0},
                  NULL);
        time_out(i % 4);
        churn(1);
    }
    puts("ok");
}
