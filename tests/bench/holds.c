/* holds THREADS BLOCKS: starts threads and keeps blocks, says "ready", and idles until its input ends. */
#include "tests/bench/bench.h"

#define WORK_NS 1000000

static pthread_barrier_t ready;
static void **last_block;

/* Each has allocated, locked and computed before it rests. */
static void *work_then_rest(void *unused)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < WORK_NS) {
        pthread_mutex_lock(&mutex);
        free(used(malloc(1000)));
        pthread_mutex_unlock(&mutex);
    }
    pthread_barrier_wait(&ready);
    pause();
    return unused;
}

int main(int argc, char **argv)
{
    long threads = number_argument(argc, argv, 1), blocks = number_argument(argc, argv, 2);
    pthread_barrier_init(&ready, NULL, threads + 1);
    for (long i = 0; i < threads; i++)
        start_thread("rests", work_then_rest, NULL);
    for (long i = 0; i < blocks; i++) {
        void **block = used(malloc(64));
        *block = last_block;
        last_block = block;
    }
    pthread_barrier_wait(&ready);
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF)
        continue;
}
