/* Collects with Boehm GC. Prints its handler's count of collections, and the collector's own time. */
#define GC_THREADS
#define GC_NO_THREAD_REDIRECTS
#include <gc/gc.h>

#include "subject.h"

static long collections, stopped_ns;
static void **volatile kept;

static void on_event(GC_EventType event)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    collections += event == GC_EVENT_END;
    if (event == GC_EVENT_PRE_STOP_WORLD || event == GC_EVENT_POST_START_WORLD)
        stopped_ns += (event == GC_EVENT_PRE_STOP_WORLD ? -1 : 1) * (now.tv_sec * 1000000000L + now.tv_nsec);
}

static void *idle(void *unused)
{
    sleep_ms(100000);
    return unused;
}

static FRAME void tidy_up(int times)
{
    while (times--)
        GC(gcollect)(); /* collects */
}

int main(int argc, char **argv)
{
    int early = mode_is(argc, argv, "before"), threaded = mode_is(argc, argv, "threads");
    pthread_t thread;
    limit_lifetime();
    if (early)
        GC(set_on_collection_event)(on_event);
    GC(start_performance_measurement)();
    GC(init)();
    if (!early)
        GC(set_on_collection_event)(on_event);
    if (threaded)
        GC(pthread_create)(&thread, NULL, idle, NULL);
    void *(*allocate)(size_t) = GC(malloc);
    for (int i = mode_is(argc, argv, "many") ? 0 : 500000; i > 0; i--) {
        void **node = allocate(32);
        *node = kept;
        kept = node;
    }
    tidy_up(mode_is(argc, argv, "many") ? 3000 : 30);
    printf("%ld %ld\n", collections, threaded ? stopped_ns : (long)GC(get_full_gc_total_time)() * 1000000);
    return GC(get_on_collection_event)() != on_event;
}
