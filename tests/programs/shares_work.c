/* Threads that allocate and wait at the same stacks. `pair`: two named ones, and then a fork. `crowd`: more
 * pairs of thread and stack than the agent keeps apart. */
#include "tests/programs/subject.h"

#include <string.h>
#include <sys/wait.h>

static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static _Atomic int arrived;

static FRAME void allocate(long blocks)
{
    for (long i = 0; i < blocks; i++) {
        void *volatile block = malloc(100);
        free(block);
    }
}

static FRAME void pass_gate(void)
{
    arrived++;
    pthread_mutex_lock(&gate);
    pthread_mutex_unlock(&gate);
}

static FRAME void *work(void *blocks)
{
    pass_gate();
    allocate((long)blocks);
    return NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): each depth is a stack of its own
static FRAME void descend(int depth)
{
    if (depth > 1)
        descend(depth - 1);
    allocate(1);
}

static FRAME void *visit(void *unused)
{
    descend(40);
    return unused;
}

static void run_pair(void)
{
    pthread_mutex_lock(&gate);
    pthread_t light = start_thread("light", work, (void *)1000);
    pthread_t heavy = start_thread("heavy", work, (void *)3000);
    while (arrived < 2)
        sleep_ms(1);
    sleep_ms(200);
    pthread_mutex_unlock(&gate);
    pthread_join(light, NULL);
    pthread_join(heavy, NULL);
    if (fork() == 0) {
        sleep_ms(100);
        exit(0);
    }
    wait(NULL);
}

int main(int argc, char **argv)
{
    limit_lifetime();
    if (argc < 2 || strcmp(argv[1], "crowd") != 0) {
        run_pair();
        return 0;
    }
    for (int i = 0; i < 2000; i++)
        pthread_join(start_thread("visitor", visit, NULL), NULL);
    return 0;
}
