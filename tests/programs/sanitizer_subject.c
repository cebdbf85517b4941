/* The tests build this with each sanitizer. It is correct, unless its argument names a fault to commit. */
#include <sys/wait.h>

#include "tests/programs/subject.h"

static char *volatile latest;
static volatile int unguarded;

static FRAME void *churn(void *unused)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 4; clock() < end;)
        for (size_t size = 1; size < 2000; size++) {
            char *volatile block = malloc(size);
            free(block);
        }
    return unused;
}

static FRAME void *race(void *unused)
{
    unguarded = unguarded + 1;
    sleep_ms(50);
    return unused;
}

static FRAME void allocate(void)
{
    latest = malloc(8);
}

int main(int argc, char **argv)
{
    limit_lifetime();
    void *(*body)(void *) = mode_is(argc, argv, "race") ? race : churn;
    pthread_t first = start_thread("first", body, NULL), second = start_thread("second", body, NULL);
    pthread_join(first, NULL);
    pthread_join(second, NULL);
    if (fork() == 0) {
        pthread_join(start_thread("in child", race, NULL), NULL);
        _exit(0);
    }
    int status = 1;
    wait(&status);
    allocate();
    if (mode_is(argc, argv, "overflow"))
        latest[6 + argc] = 1;
    for (int i = 0; i < 10 && mode_is(argc, argv, "leak"); i++)
        allocate();
    puts(status == 0 ? "ok" : "the child failed");
    return 0;
}
