/* Computes from its start and, after SIGUSR1, spins without progress. Prints what its callback hears. */
#include <signal.h>

#include "tests/programs/self_care.h"

static volatile sig_atomic_t told;
static volatile unsigned long sink;

static void take_signal(int number)
{
    told = number;
}

int main(void)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    alarm(60);
    signal(SIGUSR1, take_signal);
    selfwatch_callback_add(print_incident, NULL);
    for (unsigned long sum = 1; !told; sink = sum)
        sum = sum * 6364136223846793005UL + 1;
    while (told)
        continue;
    return 0;
}
