/* Says "ready", waits for a line, does a known amount of everything, says "done", and waits for the end of
 * its input. It talks through stdio, which no hook sees. */
#include <fcntl.h>
#include <malloc.h>
#include <semaphore.h>

#include "tests/programs/subject.h"

enum { THREADS = 3, ROUNDS = 1000, DESCRIPTORS = 7, HOLD_MS = 50 };

static pthread_mutex_t locks[THREADS];
static sem_t begin, finished;
static _Thread_local void *volatile block;

/* Seven allocations, of 2,800 bytes together. */
static void allocate_in_every_way(void)
{
    free(block = malloc(100));
    block = calloc(2, 100);
    free(block = realloc(block, 300));
    free(block = aligned_alloc(16, 400));
    free(block = memalign(32, 500));
    free(block = valloc(600));
    void *aligned;
    if (posix_memalign(&aligned, 64, 700) != 0)
        abort();
    free(block = aligned);
}

static void *work(void *lock)
{
    sem_wait(&begin);
    pthread_mutex_lock(lock);
    pthread_mutex_unlock(lock);
    int zeros = open("/dev/zero", O_RDWR);
    for (int round = 0; round < ROUNDS; round++) {
        char bytes[30];
        if (read(zeros, bytes, 30) != 30 || write(zeros, bytes, 20) != 20)
            abort();
        allocate_in_every_way();
        pthread_mutex_lock(lock);
        pthread_mutex_unlock(lock);
    }
    close(zeros);
    sem_post(&finished);
    return NULL;
}

static void *stay(void *unused)
{
    for (;;)
        pause();
    return unused;
}

static void *work_and_stay(void *lock)
{
    return stay(work(lock));
}

static void say_and_wait(const char *word)
{
    puts(word);
    fflush(stdout);
    getchar();
}

int main(void)
{
    limit_lifetime();
    sem_init(&begin, 0, 0);
    sem_init(&finished, 0, 0);
    /* Creating a thread allocates, so it is done beforehand. The first one ends, and its counts must stay. */
    for (int i = 0; i < THREADS; i++) {
        pthread_mutex_init(&locks[i], NULL);
        pthread_mutex_lock(&locks[i]);
        start_thread("worker", i ? work_and_stay : work, &locks[i]);
    }
    say_and_wait("ready");
    for (int i = 0; i < THREADS; i++)
        sem_post(&begin);
    for (int i = 0; i < THREADS; i++) {
        /* glibc's mark of a mutex that has a waiter. */
        while (__atomic_load_n(&locks[i].__data.__lock, __ATOMIC_RELAXED) != 2)
            sleep_ms(1);
        sleep_ms(HOLD_MS);
        pthread_mutex_unlock(&locks[i]);
        sem_wait(&finished);
    }
    for (int i = 0; i < DESCRIPTORS; i++)
        if (dup(0) < 0)
            abort();
    say_and_wait("done");
}
