/* usage: spikes_regularly SECONDS. Works for 200 ms from 0.4 s into each second; a child does other work. */
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static volatile unsigned long sink;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void sleep_until(double then)
{
    while (now() < then)
        usleep(2000);
}

#define WORK(name, step)                                   \
    __attribute__((noinline)) static void name(double end) \
    {                                                      \
        while (now() < end)                                \
            for (int i = 0; i < 100000; i++)               \
                sink += (step);                            \
    }
WORK(flush_cache, 1)
WORK(warm_up, 2)
WORK(work_in_child, 3)

int main(int count, char **arguments)
{
    double start = now();
    long seconds = count > 1 ? strtol(arguments[1], NULL, 10) : 1;
    warm_up(start + 0.15);
    for (int second = 0; second < seconds; second++) {
        sleep_until(start + second + 0.4);
        flush_cache(start + second + 0.6);
    }
    if (fork() == 0) {
        work_in_child(now() + 0.3);
        return 0;
    }
    return wait(NULL) < 0;
}
