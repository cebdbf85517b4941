/* Stands still in the way that its argument names, and prints its own figure in nanoseconds. */
#include <errno.h>
#include <sys/wait.h>

#include "subject.h"

static long long nanoseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void prepare_slowly(void)
{
    sleep_ms(150);
}

static FRAME void save_snapshot(void)
{
    if (fork() == 0) /* forks */
        _exit(0);
    wait(NULL);
}

static void spin(void)
{
    long long began = nanoseconds(CLOCK_MONOTONIC);
    while (nanoseconds(CLOCK_MONOTONIC) - began < 2500000000LL)
        continue;
    printf("%lld\n", nanoseconds(CLOCK_MONOTONIC) - began - nanoseconds(CLOCK_THREAD_CPUTIME_ID));
}

static int wait_for_input(void)
{
    char byte;
    printf("%d\n", getpid());
    fflush(stdout);
    return read(0, &byte, 1) < 0 ? errno : 0;
}

int main(int argc, char **argv)
{
    limit_lifetime();
    if (mode_is(argc, argv, "fork")) {
        pthread_atfork(prepare_slowly, NULL, NULL);
        save_snapshot();
    } else if (mode_is(argc, argv, "exec")) {
        sleep_ms(600);
        execl("/", "/", NULL);
    } else if (mode_is(argc, argv, "spin")) {
        spin();
    } else {
        return wait_for_input();
    }
    return 0;
}
