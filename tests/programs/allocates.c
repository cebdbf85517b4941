/* Allocates in known amounts. The argument chooses how. */
#include <malloc.h>

#include "subject.h"

#define THREADS 3

static void *volatile kept;

FRAME static void churn_large(void)
{
    free(kept = malloc(60000)); /* churns */
}

FRAME static void churn_small(void)
{
    for (int i = 0; i < 200; i++)
        free(kept = malloc(24));
}

FRAME static void keep_table(void)
{
    kept = malloc(8 << 20);
}

FRAME static void spike(void)
{
    void *volatile first = malloc(30 << 20);
    void *volatile second = malloc(20 << 20);
    free(first);
    free(second);
}

FRAME static void keep_many(void)
{
    for (int i = 0; i < 100000; i++)
        kept = malloc(100);
}

/* The two callers reach it at one depth, so only the stack's contents tell them apart. */
FRAME static void shared(size_t size)
{
    free(kept = malloc(size));
}

FRAME static void by_left(void)
{
    shared(10);
}

FRAME static void by_right(void)
{
    shared(7);
}

static void *work(void *unused)
{
    for (int i = 0; i < 50000; i++) {
        by_left();
        by_right();
    }
    return unused;
}

static void *leave_blocks(void *handed)
{
    free(handed);
    void *volatile block = calloc(7, 11);
    block = realloc(block, 5000);
    block = aligned_alloc(64, 640);
    block = memalign(256, 100);
    block = strdup("left behind");
    block = malloc(0); // NOLINT(clang-analyzer-optin.portability.UnixAPI): it counts as a block
    return work(block);
}

static void run_threads(void *(*body)(void *))
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        threads[i] = start_thread("worker", body, malloc(33));
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static pthread_mutex_t busy = PTHREAD_MUTEX_INITIALIZER;

static void *take_and_keep(void *unused)
{
    pthread_mutex_lock(&busy);
    return unused;
}

static void wait_for_a_lock(int times)
{
    pthread_join(start_thread("holder", take_and_keep, NULL), NULL);
    for (int i = 0; i < times; i++)
        pthread_mutex_timedlock(&busy, &(struct timespec){0});
}

int main(int argc, char **argv)
{
    limit_lifetime();
    keep_table();
    while (mode_is(argc, argv, "churn")) {
        churn_large();
        churn_small();
    }
    while (mode_is(argc, argv, "large"))
        churn_large();
    if (mode_is(argc, argv, "many") && argc > 2)
        wait_for_a_lock((int)strtol(argv[2], NULL, 10));
    if (mode_is(argc, argv, "many"))
        keep_many();
    if (mode_is(argc, argv, "known")) {
        work(NULL);
        spike();
        run_threads(leave_blocks);
        puts("done");
    }
    return 0;
}
