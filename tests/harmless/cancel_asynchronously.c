/* Cancels computing threads at any instruction, which may be one in an agent's signal handler. */
// flags: -fexceptions
#include <semaphore.h>

#include "tests/harmless/harmless.h"

static sem_t ready;
static _Atomic int cleaned;

static void *volatile block;

static void clean(void *unused)
{
    (void)unused;
    free(block);
    cleaned++;
}

static void *compute(void *unused)
{
    sem_post(&ready);
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL); // NOLINT(cert-pos47-c): what is being tested
    for (volatile unsigned i = 0;; i++)
        (void)i;
    return unused;
}

static void *(*volatile job)(void *) = compute;

static void *work(void *unused)
{
    block = malloc(1 << 20);
    pthread_cleanup_push(clean, NULL);
    job(unused);
    pthread_cleanup_pop(1);
    return unused;
}

int main(void)
{
    sem_init(&ready, 0, 0);
    for (int i = 1; i <= 40; i++) {
        void *result = NULL;
        pthread_t worker = start(work, NULL);
        sem_wait(&ready);
        usleep(i * 200U);
        pthread_cancel(worker);
        pthread_join(worker, &result);
        check(result == PTHREAD_CANCELED && cleaned == i, "a thread was not cleaned up");
    }
    puts("ok");
}
