/* Divides its time in known ways, and prints what it measured itself as lines of "NAME NANOSECONDS". */
#include <fcntl.h>
#include <poll.h>
#include <stdint.h>

#include "tests/programs/subject.h"

#define MILLISECOND 1000000LL
#define IDLERS 1000

static volatile uint64_t sink;

static long long read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000 * MILLISECOND + now.tv_nsec;
}

static FRAME void compute(void)
{
    for (int i = 0; i < 100000; i++)
        sink = sink * 3 + 1;
}

static FRAME void call_kernel(void)
{
    static char buffer[1 << 20];
    static int source;
    if (!source)
        source = open("/dev/urandom", O_RDONLY);
    if (read(source, buffer, sizeof buffer) < 0)
        abort();
}

static FRAME long long spend(void (*step)(void), long long cpu_ms)
{
    long long began = read_clock(CLOCK_THREAD_CPUTIME_ID), spent;
    do
        step();
    while ((spent = read_clock(CLOCK_THREAD_CPUTIME_ID) - began) < cpu_ms * MILLISECOND);
    return spent;
}

static FRAME long long sixty(void)
{
    return spend(compute, 600);
}

static FRAME long long thirty_in_kernel(void)
{
    return spend(call_kernel, 300);
}

static FRAME long long ten(void)
{
    return spend(compute, 100);
}

static FRAME void work(void)
{
    spend(compute, 25);
}

/* Neither call is restarted after a signal. */
static FRAME void rest(void)
{
    if (nanosleep(&(struct timespec){0, 40 * MILLISECOND}, NULL) != 0 || poll(NULL, 0, 35) != 0) {
        perror("interrupted");
        exit(1);
    }
}

static void alternate(void)
{
    long long working = 0, resting = 0;
    for (int round = 0; round < 12; round++) {
        long long began = read_clock(CLOCK_MONOTONIC);
        work();
        long long between = read_clock(CLOCK_MONOTONIC);
        rest();
        working += between - began;
        resting += read_clock(CLOCK_MONOTONIC) - between;
    }
    printf("work %lld\nrest %lld\n", working, resting);
}

static FRAME void *idle(void *unused)
{
    for (;;)
        pause();
    return unused;
}

static void keep_idlers(void)
{
    long long births = 0, began = read_clock(CLOCK_MONOTONIC);
    for (int i = 0; i < IDLERS; i++) {
        start_thread("idler", idle, NULL);
        births += read_clock(CLOCK_MONOTONIC) - began;
    }
    sleep_ms(1500);
    printf("idle %lld\n", IDLERS * (read_clock(CLOCK_MONOTONIC) - began) - births);
}

int main(int argc, char **argv)
{
    limit_lifetime();
    if (mode_is(argc, argv, "cpu")) {
        printf("sixty %lld\n", sixty());
        printf("thirty_in_kernel %lld\n", thirty_in_kernel());
        printf("ten %lld\n", ten());
    } else if (mode_is(argc, argv, "idlers")) {
        keep_idlers();
    } else {
        alternate();
    }
    return 0;
}
