/* Hears of its own incidents. */
#include <stdatomic.h>

#include "tests/programs/self_care.h"

static sem_t heard, release, never;
static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;
static atomic_int cpu_is_high;

static void make_news(void)
{
    assert(selfwatch_capture_stop(selfwatch_capture_start("io")));
}

static void note_cpu(const selfwatch_incident *incident, void *unused)
{
    (void)unused;
    if (strcmp(incident->kind, "cpu") == 0)
        cpu_is_high = incident->active;
}

static void backs_off(void)
{
    selfwatch_callback_add(print_incident, NULL);
    selfwatch_callback_add(note_cpu, NULL);
    while (!cpu_is_high)
        continue;
    while (cpu_is_high)
        usleep(10000);
}

static void own_rule(void)
{
    selfwatch_callback_add(print_incident, NULL);
    selfwatch_gauge_set("queue", 500);
    getchar();
    selfwatch_gauge_set("queue", 0);
    await_end_of_input();
}

static void post(const selfwatch_incident *incident, void *semaphore)
{
    (void)incident;
    sem_post(semaphore);
}

static void hears_once(void)
{
    selfwatch_callback_add(post, &heard);
    selfwatch_counter_add("news", 1);
    make_news();
    sem_wait(&heard);
}

static void stands_still(void)
{
    selfwatch_callback_add(print_incident, NULL);
    sem_wait(&never);
}

static void waits_for_input(void)
{
    selfwatch_callback_add(print_incident, NULL);
    usleep(1200000);
}

static NAMED void lock_in_reverse(const selfwatch_incident *incident, void *unused)
{
    (void)incident;
    (void)unused;
    pthread_mutex_lock(&second);
    sem_post(&heard);
    pthread_mutex_lock(&first);
}

static void deadlocks(void)
{
    pthread_mutex_lock(&first);
    selfwatch_callback_add(lock_in_reverse, NULL);
    make_news();
    sem_wait(&heard);
    pthread_mutex_lock(&second);
}

static void fall_behind(const selfwatch_incident *incident, void *calls)
{
    if (strcmp(incident->kind, "manual") != 0 && !incident->lost)
        return;
    if (!*(int *)calls) {
        sem_post(&heard);
        sem_wait(&release);
    }
    *(int *)calls += 1 + (int)incident->lost;
    if (strcmp(incident->name, "mmap") == 0 && !incident->active)
        sem_post(&heard);
}

static void overflows(void)
{
    static int calls;
    selfwatch_callback_add(fall_behind, &calls);
    make_news();
    sem_wait(&heard);
    for (int i = 0; i < 28; i++)
        make_news();
    selfwatch_capture_stop(selfwatch_capture_start("mmap"));
    sem_post(&release);
    sem_wait(&heard);
    printf("%d\n", calls);
}

static NAMED void fault(const selfwatch_incident *incident, void *nowhere)
{
    *(volatile int *)nowhere = incident->phase; /* faults */
}

static void crashes(void)
{
    selfwatch_callback_add(fault, NULL);
    make_news();
    await_end_of_input();
}

int main(int count, char **arguments)
{
    (void)count;
    sem_init(&heard, 0, 0);
    sem_init(&release, 0, 0);
    sem_init(&never, 0, 0);
    return play(arguments[1], (struct scene[]){SCENE(backs_off),
                                               SCENE(own_rule),
                                               SCENE(hears_once),
                                               SCENE(stands_still),
                                               SCENE(waits_for_input),
                                               SCENE(deadlocks),
                                               SCENE(overflows),
                                               SCENE(crashes),
                                               {0}});
}
