/* Asks for SA_ONSTACK without having a signal stack, so its handler runs on the thread's own, roomy stack.
 * A signal stack that an agent installed is too small for it. */
#include <signal.h>

#include "tests/harmless/harmless.h"

static volatile sig_atomic_t handled;

static void on_signal(int number)
{
    volatile char room[1 << 20];
    for (size_t at = sizeof room; at; at -= 512)
        room[at - 1] = (char)number;
    handled = room[511] == SIGUSR1;
}

int main(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    churn(30);
    raise(SIGUSR1);
    check(handled, "the handler did not finish");
    puts("ok");
}
