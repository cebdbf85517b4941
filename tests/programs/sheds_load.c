/* A service whose optional work takes a fifth of a core, until SIGUSR1 tells it to drop that. It ends with
 * its standard input. */
#include <poll.h>
#include <signal.h>

#include "tests/programs/subject.h"

static volatile sig_atomic_t is_shedding;

static void shed(int number)
{
    is_shedding = number;
}

static FRAME void render_previews(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 200; clock() < end;)
        for (volatile int i = 0; i < 20000; i = i + 1)
            continue;
}

int main(void)
{
    limit_lifetime();
    signal(SIGUSR1, shed);
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("pid %d\n", getpid());
    while (!is_shedding) {
        if (poll(&(struct pollfd){.events = POLLIN}, 1, 20) > 0)
            return 0;
        render_previews();
    }
    puts("shedding");
    while (getchar() != EOF)
        continue;
    return 0;
}
