/* Creates 10,000 short threads that allocate and lock. An agent could run out of per-thread slots,
 * leak memory, timers or descriptors for each one, or signal a thread that has gone. */
#include "tests/harmless/harmless.h"

enum { THREADS = 10000, BATCH = 20 };
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int ran;

static void *worker(void *arg)
{
    void *volatile p = malloc(100);
    free(p);
    pthread_mutex_lock(&mutex);
    ran++;
    pthread_mutex_unlock(&mutex);
    if (arg)
        pthread_exit(arg);
    return NULL;
}

static long resident_pages(void)
{
    char line[128] = "";
    FILE *f = fopen("/proc/self/statm", "r");
    check(f && fgets(line, sizeof line, f) && strchr(line, ' '), "cannot read the memory size");
    fclose(f);
    return strtol(strchr(line, ' '), NULL, 10);
}

int main(void)
{
    long before = resident_pages();
    for (int n = 0; n < THREADS; n += BATCH) {
        pthread_t batch[BATCH];
        for (int i = 0; i < BATCH; i++)
            batch[i] = start(worker, i == 0 ? &ran : NULL);
        for (int i = 0; i < BATCH; i++) {
            void *result;
            pthread_join(batch[i], &result);
            check(result == (i == 0 ? &ran : NULL), "a thread's result was lost");
        }
    }
    check(ran == THREADS, "not every thread ran");
    check(resident_pages() - before < 8192, "finished threads left over 32 MiB behind");
    puts("ok");
}
