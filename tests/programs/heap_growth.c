/* Fills a cache of 96 MiB at once, then allocates and frees 100 MiB/s.
 * usage: heap_growth leak      and also loses about 20 MiB/s, without end
 *        heap_growth warm-up   and grows as fast for 0.8 s, then goes on for 4 s without growing
 *        heap_growth churn     and nothing else, for 4 s */
#include "tests/programs/subject.h"

enum { BLOCK = 16 * 1024, CACHED = 6144, IN_FLIGHT = 256, TICK_MS = 10 };

static void *volatile cache[CACHED], *volatile in_flight[IN_FLIGHT], *volatile newest_user;

static FRAME void *xmalloc(size_t size)
{
    void *block = malloc(size);
    if (!block)
        abort();
    return block;
}

static FRAME void fill_cache(void)
{
    for (int i = 0; i < CACHED; i++)
        cache[i] = xmalloc(BLOCK);
}

static FRAME void churn_buffers(void)
{
    static unsigned next;
    for (int i = 0; i < 64; i++, next = (next + 1) % IN_FLIGHT) {
        free(in_flight[next]);
        in_flight[next] = xmalloc(BLOCK);
    }
}

static FRAME void remember_user(void)
{
    void **user = xmalloc(BLOCK); /* leaks */
    *user = newest_user;
    newest_user = user;
}

static FRAME void serve(int ticks, int new_users)
{
    for (int tick = 0; tick < ticks; tick++, sleep_ms(TICK_MS)) {
        churn_buffers();
        for (int i = 0; i < new_users; i++)
            remember_user();
    }
}

int main(int argc, char **argv)
{
    limit_lifetime();
    fill_cache();
    if (mode_is(argc, argv, "leak"))
        serve(60000 / TICK_MS, 13);
    if (mode_is(argc, argv, "warm-up"))
        serve(800 / TICK_MS, 13);
    serve(4000 / TICK_MS, 0);
    return 0;
}
