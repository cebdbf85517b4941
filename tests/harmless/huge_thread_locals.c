/* Has megabytes of strictly aligned thread-local variables, which come out of every stack, an agent's too. */
#include "tests/harmless/sandbox.h"

static __thread _Alignas(65536) volatile char table[4 << 20] = {1};

static void *work(void *unused)
{
    table[sizeof table - 1] = 2;
    churn(30);
    check(table[0] == 1 && table[sizeof table - 1] == 2, "a thread-local variable changed");
    return unused;
}

static void work_in_thread(void)
{
    pthread_attr_t roomy;
    pthread_t thread;
    pthread_attr_init(&roomy);
    pthread_attr_setstacksize(&roomy, 2 * sizeof table);
    check(pthread_create(&thread, &roomy, work, NULL) == 0, "pthread_create failed");
    pthread_join(thread, NULL);
}

int main(void)
{
    work(NULL);
    work_in_thread();
    in_child(work_in_thread, "the child failed");
    puts("ok");
}
