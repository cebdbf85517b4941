/* Keeps 40 MiB a second from its start, and exits when its input ends.
 * usage: builds_up flat-out   computes all the while, as a compiler does
 *        builds_up paced      sleeps between steps
 *        builds_up serving    computes, but polls at every step, as a server does */
#include "tests/programs/subject.h"

#include <poll.h>
#include <time.h>

enum { BLOCK = 400 * 1024, STEPS_A_SECOND = 100 };

static void *volatile newest;

static long steps_due(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * STEPS_A_SECOND + now.tv_nsec / (1000000000 / STEPS_A_SECOND);
}

int main(int argc, char **argv)
{
    limit_lifetime();
    int paced = mode_is(argc, argv, "paced"), serving = mode_is(argc, argv, "serving");
    for (long step = steps_due();; step++) {
        while (steps_due() < step)
            if (paced)
                sleep_ms(1000 / STEPS_A_SECOND);
        newest = malloc(BLOCK);
        if ((serving || step % STEPS_A_SECOND == 0) &&
            poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 0) > 0)
            return 0;
    }
}
