/* calls KIND THREADS MILLISECONDS: repeats one call, and prints the process's CPU nanoseconds for each. */
#include <fcntl.h>

#include "agent/api/selfwatch.h"
#include "tests/bench/bench.h"

#define BATCH 2000
#define MAX_THREADS 64

struct worker {
    _Alignas(128) pthread_mutex_t outer;
    pthread_mutex_t inner;
    int file;
    uint64_t calls;
};

#define REPEATS(name, ...)                                 \
    static FRAME void repeat_##name(struct worker *worker) \
    {                                                      \
        for (int i = 0; i < BATCH; i++) {                  \
            __VA_ARGS__;                                   \
        }                                                  \
        worker->calls += BATCH;                            \
    }

REPEATS(malloc, free(used(malloc(32))))
REPEATS(lock, pthread_mutex_lock(&worker->outer); pthread_mutex_unlock(&worker->outer))
REPEATS(nested, pthread_mutex_lock(&worker->outer); pthread_mutex_lock(&worker->inner);
        pthread_mutex_unlock(&worker->inner); pthread_mutex_unlock(&worker->outer))
REPEATS(read, char byte; require(read(worker->file, &byte, 1) == 1, "read"))
REPEATS(write, require(write(worker->file, "", 1) == 1, "write"))
static selfwatch_heartbeat own_heartbeat(void)
{
    static __thread selfwatch_heartbeat heartbeat;
    return heartbeat ? heartbeat : (heartbeat = selfwatch_heartbeat_create("bench", 0));
}

REPEATS(counter, selfwatch_counter_add("requests_served", 1))
REPEATS(gauge, selfwatch_gauge_set("queue_length", i))
REPEATS(gauge_add, selfwatch_gauge_add("queue_length", 1))
REPEATS(record, selfwatch_span_record("request", 1000 * i))
REPEATS(span, selfwatch_span_end(selfwatch_span_begin("request")))
REPEATS(beat, selfwatch_heartbeat_beat(own_heartbeat()))

static const struct {
    const char *name;
    void (*repeat)(struct worker *);
} kinds[] = {{"malloc", repeat_malloc}, {"lock", repeat_lock},
             {"nested", repeat_nested}, {"read", repeat_read},
             {"write", repeat_write},   {"counter", repeat_counter},
             {"gauge", repeat_gauge},   {"gauge_add", repeat_gauge_add},
             {"record", repeat_record}, {"span", repeat_span},
             {"beat", repeat_beat}};

static void (*repeat)(struct worker *);
static pthread_barrier_t gate;
static uint64_t length_ns, deadline_ns, cpu_ns;

static void pass_gate(void (*once)(void))
{
    if (pthread_barrier_wait(&gate) != 0)
        once();
    pthread_barrier_wait(&gate);
}

static void begin(void)
{
    deadline_ns = clock_ns(CLOCK_MONOTONIC) + length_ns;
    cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
}

static void end(void)
{
    cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu_ns;
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    *worker =
        (struct worker){PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER, open("/dev/zero", O_RDWR), 0};
    repeat(worker);
    worker->calls = 0;
    pass_gate(begin);
    while (clock_ns(CLOCK_MONOTONIC) < deadline_ns)
        repeat(worker);
    pass_gate(end);
    return NULL;
}

int main(int argc, char **argv)
{
    static struct worker workers[MAX_THREADS];
    pthread_t threads[MAX_THREADS];
    long count = number_argument(argc, argv, 2);
    length_ns = number_argument(argc, argv, 3) * 1000000;
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (mode_is(argc, argv, kinds[i].name))
            repeat = kinds[i].repeat;
    require(repeat && count >= 1 && count <= MAX_THREADS, "arguments");
    pthread_barrier_init(&gate, NULL, count);
    for (long i = 1; i < count; i++)
        threads[i] = start_thread("caller", work, &workers[i]);
    work(&workers[0]);
    uint64_t calls = workers[0].calls;
    for (long i = 1; i < count; i++) {
        pthread_join(threads[i], NULL);
        calls += workers[i].calls;
    }
    printf("%f\n", (double)cpu_ns / (double)calls);
}
