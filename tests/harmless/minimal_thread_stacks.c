/* Runs threads on the smallest stacks there are, and on its own, which it unmaps as soon as they are joined.
 */
#include <sys/mman.h>

#include "tests/harmless/harmless.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *work(void *unused)
{
    volatile char used[6 << 10];
    for (size_t at = 0; at < sizeof used; at++)
        used[at] = 0;
    for (int i = 0; i < 10; i++) {
        pthread_mutex_lock(&lock);
        churn(2);
        pthread_mutex_unlock(&lock);
    }
    return used[0] ? NULL : unused;
}

int main(void)
{
    size_t size = 16 << 10, guard = 4096;
    churn(1);
    for (int round = 0; round < 4; round++) {
        pthread_attr_t least, own;
        pthread_t first = 0, second = 0;
        char *pages = mmap(NULL, guard + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        mprotect(pages, guard, PROT_NONE);
        pthread_attr_init(&least);
        pthread_attr_init(&own);
        pthread_attr_setstacksize(&least, size);
        pthread_attr_setstack(&own, pages + guard, size);
        check(!pthread_create(&first, &least, work, NULL) && !pthread_create(&second, &own, work, NULL),
              "a small stack was refused");
        pthread_join(second, NULL);
        munmap(pages, guard + size);
        pthread_join(first, NULL);
    }
    puts("ok");
}
