/* A bad day at the shop: a search spins, a crawler fills the memory, and a refund deadlocks the tills. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "shop.h"

enum { REGULAR_VISITORS = 50 };

void sleep_ms(long ms)
{
    nanosleep(&(struct timespec){.tv_sec = ms / 1000, .tv_nsec = ms % 1000 * 1000000}, NULL);
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static pthread_t start_thread(const char *name, void *(*body)(void *))
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, body, NULL) != 0)
        abort();
    pthread_setname_np(thread, name);
    return thread;
}

static void *run_till(void *unused)
{
    for (;;) {
        place_order(1999);
        sleep_ms(30);
    }
    return unused;
}

static void *run_refunds(void *unused)
{
    for (;;) {
        refund_order(1999);
        sleep_ms(10);
    }
    return unused;
}

static SHOP_API void serve_regulars(double seconds)
{
    unsigned visit = 0;
    for (double end = now() + seconds; now() < end; sleep_ms(10)) {
        serve_visitor(visit++ % REGULAR_VISITORS, true);
        search_catalog("lamp model 17");
    }
}

static SHOP_API void serve_broad_searches(double seconds)
{
    for (double end = now() + seconds; now() < end;)
        search_catalog("model");
}

static SHOP_API void serve_crawler(double seconds)
{
    for (double end = now() + seconds; now() < end; sleep_ms(10))
        for (unsigned page = 0; page < 6; page++)
            serve_visitor(REGULAR_VISITORS + page, false);
}

int main(void)
{
    setlinebuf(stdout);
    load_catalog();
    start_thread("till-1", run_till);
    puts("shop: open for business");
    serve_regulars(3);

    puts("shop: someone keeps searching for a word that every product has");
    serve_broad_searches(11);

    puts("shop: a crawler that refuses cookies has found us");
    serve_crawler(15);

    puts("shop: the first refund of the day");
    pthread_t refunds = start_thread("refunds", run_refunds);
    start_thread("till-2", run_till);
    pthread_join(refunds, NULL);
    return 0;
}
