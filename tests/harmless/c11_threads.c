/* Uses C11 threads, which glibc starts without pthread_create. They outlive the main thread, and the process
 * must end with the last of them, which calls nothing that an agent hooks. */
#include <threads.h>

#include "tests/harmless/harmless.h"

static mtx_t lock;
static int total;
static thrd_t workers[3];

static int work(void *unused)
{
    (void)unused;
    for (int i = 0; i < 20; i++) {
        mtx_lock(&lock);
        churn(1);
        total++;
        mtx_unlock(&lock);
    }
    return -7;
}

static int finish(void *unused)
{
    (void)unused;
    for (int i = 0, result = 0; i < 3; i++)
        check(thrd_join(workers[i], &result) == thrd_success && result == -7, "a result was lost");
    burn(30);
    return 0;
}

static void report(void)
{
    check(total == 60, "an update was lost");
    puts("ok");
}

int main(void)
{
    thrd_t last;
    mtx_init(&lock, mtx_plain);
    atexit(report);
    for (int i = 0; i < 3; i++)
        check(thrd_create(&workers[i], work, NULL) == thrd_success, "thrd_create failed");
    check(thrd_create(&last, finish, NULL) == thrd_success, "thrd_create failed");
    thrd_exit(0);
}
