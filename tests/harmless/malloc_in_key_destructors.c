/* Allocates and locks in thread_local and key destructors, through all rounds, with many keys.
 * An agent's per-thread state may already be torn down, or be created anew and never freed. */
#include <limits.h>
#include <stdint.h>

#include "tests/harmless/harmless.h"

enum { KEYS = 64, THREADS = 50 };
static pthread_key_t keys[KEYS];
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int calls;

static void destroy(void *value)
{
    uintptr_t round = (uintptr_t)value;
    void *volatile p = malloc(200000);
    check(p != NULL, "malloc failed in a destructor");
    free(p);
    pthread_mutex_lock(&mutex);
    calls++;
    pthread_mutex_unlock(&mutex);
    if (round < PTHREAD_DESTRUCTOR_ITERATIONS)
        pthread_setspecific(keys[KEYS - 1], (void *)(round + 1));
}

/* What a C++ compiler calls to register the destructor of a thread_local object. */
extern int __cxa_thread_atexit_impl(void (*)(void *), void *, void *);
extern void *__dso_handle;

static void *worker(void *arg)
{
    __cxa_thread_atexit_impl(destroy, (void *)PTHREAD_DESTRUCTOR_ITERATIONS, &__dso_handle);
    pthread_setspecific(keys[KEYS - 1], (void *)1);
    return arg;
}

int main(void)
{
    for (int i = 0; i < KEYS; i++)
        check(pthread_key_create(&keys[i], destroy) == 0, "pthread_key_create failed");
    for (int i = 0; i < THREADS; i++)
        pthread_join(start(worker, NULL), NULL);
    check(calls == THREADS * (PTHREAD_DESTRUCTOR_ITERATIONS + 1), "destructor rounds were lost");
    puts("ok");
}
