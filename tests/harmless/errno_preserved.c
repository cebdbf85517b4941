/* Reads errno after successful allocation, locking and I/O, all of which leave it alone in glibc.
 * An agent's bookkeeping or signal handler could overwrite it. */
#include <fcntl.h>

#include "tests/harmless/harmless.h"

#define ERRNO (*(volatile int *)&errno)
#define KEEPS_ERRNO(call)                                 \
    do {                                                  \
        ERRNO = EDOM;                                     \
        call;                                             \
        check(ERRNO == EDOM, "errno changed by: " #call); \
    } while (0)

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static int null;

static void *worker(void *arg)
{
    void *volatile p;
    for (long end = cpu_ms() + 250; cpu_ms() < end;) {
        KEEPS_ERRNO(p = malloc(100));
        KEEPS_ERRNO(p = realloc(p, 300000));
        KEEPS_ERRNO(free(p));
        KEEPS_ERRNO(p = calloc(10, 10));
        KEEPS_ERRNO(free(p));
        KEEPS_ERRNO(pthread_mutex_lock(&mutex));
        KEEPS_ERRNO(for (volatile int i = 0; i < 5000; i++) continue);
        KEEPS_ERRNO(pthread_mutex_unlock(&mutex));
        KEEPS_ERRNO(pthread_rwlock_wrlock(&rwlock));
        KEEPS_ERRNO(pthread_rwlock_unlock(&rwlock));
        KEEPS_ERRNO(check(write(null, "x", 1) == 1, "write failed"));
        check(write(-1, "x", 1) == -1 && ERRNO == EBADF, "a failed write lost its errno");
    }
    return arg;
}

int main(void)
{
    null = open("/dev/null", O_WRONLY);
    pthread_t t = start(worker, NULL);
    worker(NULL);
    pthread_join(t, NULL);
    puts("ok");
}
