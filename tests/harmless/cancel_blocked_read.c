/* Cancels threads blocked in read and pthread_cond_wait, and expects their cleanup handlers to run.
 * An agent's wrapper could stop being a cancellation point, or be unwound with its state half set. */
#include <semaphore.h>

#include "tests/harmless/harmless.h"

static pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static sem_t ready;
static int idle[2], cleaned;

static void release(void *arg)
{
    (void)arg;
    cleaned++;
    check(pthread_mutex_unlock(&mutex) == 0, "the mutex was not held during cleanup");
}

static void *blocker(void *use_read)
{
    char byte;
    pthread_mutex_lock(&mutex);
    pthread_cleanup_push(release, NULL);
    sem_post(&ready);
    if (use_read)
        check(read(idle[0], &byte, 1) == 1, "read returned instead of being cancelled");
    else
        for (;;)
            pthread_cond_wait(&never, &mutex);
    pthread_cleanup_pop(0);
    return NULL;
}

int main(void)
{
    check(pipe(idle) == 0 && sem_init(&ready, 0, 0) == 0, "setup failed");
    for (int i = 0; i < 40; i++) {
        pthread_t t = start(blocker, i % 2 ? idle : NULL);
        sem_wait(&ready);
        usleep(2000);
        pthread_cancel(t);
        void *result;
        pthread_join(t, &result);
        check(result == PTHREAD_CANCELED && cleaned == i + 1, "cleanup did not run");
    }
    puts("ok");
}
