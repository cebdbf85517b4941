/* Does what each line of its input says, and then prints the line with what it measured itself. With the
 * argument "drop" it first gives up root. */
#include <grp.h>
#include <stdint.h>

#include "agent/api/selfwatch.h"
#include "tests/programs/subject.h"

enum { NOBODY = 65534, BLOCK = 8 << 20, BLOCKS = 4, HOLD_MS = 30 };

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static void *volatile blocks[BLOCKS];
static volatile uint64_t sink;

static long long read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static FRAME long long burn(void)
{
    long long began = read_clock(CLOCK_THREAD_CPUTIME_ID), spent = 0;
    for (; spent < 400000000; spent = read_clock(CLOCK_THREAD_CPUTIME_ID) - began)
        for (int i = 0; i < 1000000; i++)
            sink = sink * 3 + 1;
    return spent;
}

static FRAME long long hoard(void)
{
    for (int i = 0; i < BLOCKS; i++)
        blocks[i] = malloc(BLOCK);
    return (long long)BLOCKS * BLOCK;
}

static FRAME long long churn(void)
{
    for (int i = 0; i < BLOCKS; i++) {
        void *volatile block = malloc(BLOCK);
        free(block);
    }
    return (long long)BLOCKS * BLOCK;
}

static FRAME void *look_up(void *waited)
{
    long long began = read_clock(CLOCK_MONOTONIC);
    pthread_mutex_lock(&table_lock);
    *(long long *)waited = read_clock(CLOCK_MONOTONIC) - began;
    pthread_mutex_unlock(&table_lock);
    return NULL;
}

static long long contend(void)
{
    long long waited = 0;
    pthread_mutex_lock(&table_lock);
    pthread_t waiter = start_thread("waiter", look_up, &waited);
    /* glibc's mark of a mutex that has a waiter. */
    while (__atomic_load_n(&table_lock.__data.__lock, __ATOMIC_RELAXED) != 2)
        sleep_ms(1);
    sleep_ms(HOLD_MS);
    pthread_mutex_unlock(&table_lock);
    pthread_join(waiter, NULL);
    return waited;
}

static long long measure(void)
{
    selfwatch_counter_add("jobs.done", 5);
    selfwatch_counter_add("jobs_done", 7);
    selfwatch_gauge_set("queueLength_ms_total", 2.5);
    selfwatch_gauge_set("headroom", -(0.1 + 0.2));
    selfwatch_span_record("request", 3000000);
    selfwatch_span_record("request", 3000000);
    selfwatch_span_record("request", 1500000000);
    selfwatch_span_record("request", 3600000000000);
    return 0;
}

static long long crash(void)
{
    abort();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *word;
        long long (*act)(void);
    } acts[] = {{"burn", burn},       {"hoard", hoard},     {"churn", churn},
                {"contend", contend}, {"measure", measure}, {"crash", crash}};
    limit_lifetime();
    if (mode_is(argc, argv, "drop") && (setgroups(0, NULL) || setgid(NOBODY) || setuid(NOBODY)))
        return 1;
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("pid %d\n", getpid());
    for (char line[32]; fgets(line, sizeof line, stdin);)
        for (size_t i = 0; i < sizeof acts / sizeof *acts; i++)
            if (strncmp(line, acts[i].word, strlen(acts[i].word)) == 0)
                printf("%s %lld\n", acts[i].word, acts[i].act());
    return 0;
}
