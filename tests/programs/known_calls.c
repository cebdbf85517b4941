/* Calls functions a known number of times, from known callers. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline, used))

static volatile long sink;

#define FUNCTION(name, value)    \
    static APART void name(void) \
    {                            \
        sink = value;            \
    }
FUNCTION(target, 1)
FUNCTION(work_begins, 2)
FUNCTION(work_ends, 3)
FUNCTION(never_called, 4)

static inline __attribute__((always_inline)) void always_inlined(void)
{
    sink++;
}

#define CALLER(name, value)            \
    static APART void name(long calls) \
    {                                  \
        while (calls--)                \
            target();                  \
        sink = value;                  \
    }
CALLER(from_main, 1)
CALLER(from_thread, 2)
CALLER(from_child, 3)
CALLER(inside, 4)
CALLER(outside, 5)

static void *brief_thread(void *calls)
{
    from_thread((long)calls);
    return NULL;
}

static void in_threads(long count, long calls)
{
    for (pthread_t thread; count--; pthread_join(thread, NULL))
        if (pthread_create(&thread, NULL, brief_thread, (void *)calls))
            abort();
}

static void count_calls(void)
{
    from_main(7);
    in_threads(5, 2);
    if (fork() == 0) {
        from_child(3);
        exit(0);
    }
    wait(NULL);
    for (int i = 0; i < 3; i++)
        sink = getppid();
}

static void mark_regions(void)
{
    for (int i = 0; i < 3; i++) {
        outside(2);
        work_begins();
        inside(3);
        in_threads(1, 1);
        work_ends();
    }
    outside(1);
}

static APART void collect(void)
{
    work_begins(); /* pauses */
    nanosleep(&(struct timespec){.tv_nsec = 300000000}, NULL);
    work_ends();
    always_inlined();
}

int main(int count, char **words)
{
    const char *mode = count > 1 ? words[1] : "";
    if (strcmp(mode, "flood") == 0) {
        from_main(30000);
        in_threads(2, 10000);
    } else if (strcmp(mode, "regions") == 0) {
        mark_regions();
    } else if (strcmp(mode, "pause") == 0) {
        collect();
    } else if (strcmp(mode, "steady") == 0) {
        while (usleep(5000) == 0)
            from_main(1);
    } else {
        count_calls();
    }
    return 0;
}
