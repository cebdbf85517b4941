/* Contends for robust, priority-inheriting mutexes whose owners die, and passes a plain one between threads.
 */
#include <semaphore.h>

#include "tests/harmless/harmless.h"

static pthread_mutex_t robust, baton = PTHREAD_MUTEX_INITIALIZER;
static sem_t held;

static void *die_holding(void *unused)
{
    check(pthread_mutex_lock(&robust) == 0, "the lock failed");
    sem_post(&held);
    churn(3);
    pthread_mutex_unlock(&baton);
    return unused;
}

int main(void)
{
    sem_init(&held, 0, 0);
    pthread_mutex_lock(&baton);
    for (int i = 0; i < 40; i++) {
        pthread_mutexattr_t kind;
        pthread_mutexattr_init(&kind);
        pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
        pthread_mutexattr_setprotocol(&kind, i % 2 ? PTHREAD_PRIO_INHERIT : PTHREAD_PRIO_NONE);
        pthread_mutexattr_settype(&kind, i % 3 ? PTHREAD_MUTEX_RECURSIVE : PTHREAD_MUTEX_ERRORCHECK);
        check(pthread_mutex_init(&robust, &kind) == 0, "pthread_mutex_init failed");
        pthread_t owner = start(die_holding, NULL);
        sem_wait(&held);
        check(pthread_mutex_lock(&robust) == EOWNERDEAD, "the owner's death was not reported");
        check(pthread_mutex_lock(&baton) == 0, "the baton was not passed");
        pthread_mutex_unlock(&robust);
        check(pthread_mutex_lock(&robust) == ENOTRECOVERABLE, "an inconsistent mutex was granted");
        pthread_join(owner, NULL);
        pthread_mutex_destroy(&robust);
    }
    puts("ok");
}
