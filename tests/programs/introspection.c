/* Reads its own counters, marks pauses and asks for captures. */
#include <errno.h>
#include <sys/wait.h>

#include "tests/programs/self_care.h"

static double value_of(const char *name)
{
    selfwatch_reading reading;
    assert(selfwatch_read(name, &reading));
    return reading.value;
}

static void unwatched(void)
{
    selfwatch_reading reading = {1, 1, 1, 1};
    errno = EDOM;
    selfwatch_gauge_set("level", 3);
    selfwatch_pause_begin("nothing");
    selfwatch_pause_end();
    selfwatch_heartbeat_beat(1);
    assert(!selfwatch_is_watched() && !selfwatch_heartbeat_create("none", 0));
    assert(!selfwatch_read("level", &reading) && reading.value == 0 &&
           reading.value_age_ns == SELFWATCH_NEVER);
    assert(!selfwatch_capture_start("cpu") && !selfwatch_capture_stop(1));
    assert(!selfwatch_callback_add(print_incident, NULL) && selfwatch_callback_remove(print_incident, NULL));
    assert(errno == EDOM);
}

/* Run on an interval that never ends. */
static void fresh(void)
{
    selfwatch_reading reading;
    assert(selfwatch_is_watched());
    double calls = value_of("alloc_calls");
    for (int i = 0; i < 100; i++) {
        void *volatile block = malloc(100);
        free(block);
        selfwatch_counter_add("jobs", 2);
    }
    selfwatch_gauge_set("level", -1.5);
    selfwatch_span_record("job", 5 * MS);
    assert(value_of("alloc_calls") == calls + 100 && value_of("level") == -1.5 && value_of("job.count") == 1);
    assert(selfwatch_read("jobs", &reading) && reading.value == 200 && reading.value_age_ns == 0);
    assert(reading.rate_age_ns == SELFWATCH_NEVER);
    assert(!selfwatch_read("job.p99", &reading) && !selfwatch_read("level.count", &reading));
    assert(!selfwatch_read("nonsense", &reading) && !selfwatch_read("", &reading) &&
           !selfwatch_read(NULL, &reading));
    selfwatch_callback_add(print_incident, NULL);
    while (!selfwatch_read("threads", &reading))
        usleep(1000);
    assert(reading.value == 1 && reading.value_age_ns > 0 && reading.value_age_ns != SELFWATCH_NEVER);
}

static void rates(void)
{
    selfwatch_reading jobs, calls, mean, cpu;
    do {
        usleep(1000);
        void *volatile block = malloc(100);
        free(block);
        selfwatch_counter_add("jobs", 10);
        selfwatch_span_record("job", 5 * MS);
    } while (!selfwatch_read("jobs", &jobs) || !selfwatch_read("alloc_calls", &calls) ||
             !selfwatch_read("job", &mean) || !selfwatch_read("cpu_ns", &cpu) || jobs.value < 3000);
    printf("%f %f %f %f %f\n", jobs.rate, calls.rate, mean.value, value_of("job.p99"), cpu.rate);
}

static void *pause_often(void *until)
{
    while (clock_ns(CLOCK_MONOTONIC) < *(uint64_t *)until) {
        selfwatch_pause_begin("other thread");
        usleep(200);
        selfwatch_pause_end();
    }
    return NULL;
}

static NAMED void compact(void)
{
    uint64_t until = clock_ns(CLOCK_MONOTONIC) + 400 * MS;
    selfwatch_pause_begin("compaction");
    pthread_t other = start(pause_often, &until);
    pause_often(&until);
    pthread_join(other, NULL);
    selfwatch_pause_end(); /* resumes */
}

static void pauses(void)
{
    selfwatch_pause_end();
    uint64_t began = clock_ns(CLOCK_MONOTONIC);
    double before = value_of("pause_ns");
    compact();
    printf("%f %llu\n", value_of("pause_ns") - before,
           (unsigned long long)(clock_ns(CLOCK_MONOTONIC) - began));
}

#define SPIN(ms)                                                     \
    for (uint64_t end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + (ms)*MS; \
         clock_ns(CLOCK_THREAD_CPUTIME_ID) < end;)                   \
        for (volatile int i = 0; i < 100000; i++)

static NAMED void outside(void)
{
    SPIN(100);
}

static NAMED void inside(void)
{
    SPIN(100);
}

static NAMED void *hoard(void)
{
    return memset(malloc(8 << 20), 1, 8 << 20);
}

static void captures(void)
{
    outside();
    selfwatch_capture cpu = selfwatch_capture_start("cpu"), heap = selfwatch_capture_start("heap");
    assert(cpu && heap && cpu != heap);
    inside();
    assert(selfwatch_capture_stop(cpu) && !selfwatch_capture_stop(cpu));
    void *volatile kept = hoard();
    assert(selfwatch_capture_stop(heap));
    free(kept);
    outside();
    assert(!selfwatch_capture_start("nonsense") && !selfwatch_capture_start(NULL));
    assert(selfwatch_capture_stop(selfwatch_capture_start("threads")));
    assert(selfwatch_capture_stop(selfwatch_capture_start("lock")));
    assert(selfwatch_capture_start("alloc"));
    _exit(0);
}

static void brief_children(void)
{
    if (fork() == 0)
        _exit(!selfwatch_capture_start("cpu"));
    if (fork() == 0) {
        selfwatch_pause_begin("in a child");
        usleep(120000);
        selfwatch_pause_end();
        _exit(0);
    }
    while (wait(NULL) > 0)
        continue;
}

static void long_capture(void)
{
    selfwatch_capture capture = selfwatch_capture_start("cpu");
    printf("pid %d\n", getpid());
    await_end_of_input();
    inside();
    assert(selfwatch_capture_stop(capture));
}

int main(int count, char **arguments)
{
    (void)count;
    return play(arguments[1], (struct scene[]){SCENE(unwatched),
                                               SCENE(fresh),
                                               SCENE(rates),
                                               SCENE(pauses),
                                               SCENE(captures),
                                               SCENE(brief_children),
                                               SCENE(long_capture),
                                               {0}});
}
