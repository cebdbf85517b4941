/* held_up MILLISECONDS: spins and leaks in steps of a microsecond or so, and prints the longest in ns. */
#include "tests/bench/bench.h"

#define LEAK_GAP_NS 10000
#define LEAK_SIZE 256

static void **leaked;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static FRAME void step(int leaks)
{
    pthread_mutex_lock(&mutex);
    free(used(malloc(32)));
    if (leaks) {
        void **block = used(malloc(LEAK_SIZE));
        *block = leaked;
        leaked = block;
    }
    pthread_mutex_unlock(&mutex);
}

int main(int argc, char **argv)
{
    uint64_t last = clock_ns(CLOCK_MONOTONIC), next_leak = last, longest = 0;
    for (uint64_t end = last + number_argument(argc, argv, 1) * 1000000; last < end;) {
        int leaks = last >= next_leak;
        next_leak += leaks ? LEAK_GAP_NS : 0;
        step(leaks);
        uint64_t now = clock_ns(CLOCK_MONOTONIC);
        longest = now - last > longest ? now - last : longest;
        last = now;
    }
    printf("%lu\n", longest);
}
