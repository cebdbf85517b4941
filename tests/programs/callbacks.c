/* Hears of its own incidents. */
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/prctl.h>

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

static atomic_int phase_of_fd;

static void note_fd(const selfwatch_incident *incident, void *unused)
{
    print_incident(incident, unused);
    if (strcmp(incident->kind, "fd") == 0)
        phase_of_fd = incident->phase;
}

static void open_until(int phase)
{
    while (phase_of_fd != phase) {
        assert(open("/dev/null", O_RDONLY) >= 0);
        usleep(20000);
    }
}

static void close_and_await(int phase)
{
    closefrom(3);
    while (phase_of_fd != phase)
        usleep(10000);
}

static void leaks_for_a_while(void)
{
    selfwatch_callback_add(note_fd, NULL);
    open_until(SELFWATCH_UPDATED);
    close_and_await(SELFWATCH_LEVELLED_OFF);
}

static void only_seems_to_leak(void)
{
    selfwatch_callback_add(note_fd, NULL);
    open_until(SELFWATCH_TRIPPED);
    close_and_await(SELFWATCH_DROPPED);
}

static char flood[1 << 17];

static void *write_first(void *fd)
{
    assert(write(*(int *)fd, flood, sizeof flood) > 0);
    return NULL;
}

static void *write_second(void *fd)
{
    assert(write(*(int *)fd, flood, sizeof flood - 1) > 0);
    return NULL;
}

static void post_io(const selfwatch_incident *incident, void *unused)
{
    print_incident(incident, unused);
    if (strcmp(incident->kind, "io") == 0 && incident->phase != SELFWATCH_TRIPPED)
        sem_post(&heard);
}

static void blocks_in_two_places(void)
{
    int pipes[2][2];
    pthread_t writers[2];
    selfwatch_callback_add(post_io, NULL);
    for (int i = 0; i < 2; i++) {
        assert(pipe(pipes[i]) == 0 && fcntl(pipes[i][1], F_SETPIPE_SZ, 4096) > 0);
        writers[i] = start(i ? write_second : write_first, &pipes[i][1]);
        sem_wait(&heard);
    }
    for (int i = 0; i < 2; i++) {
        assert(fcntl(pipes[i][1], F_SETPIPE_SZ, sizeof flood) > 0);
        pthread_join(writers[i], NULL);
    }
    await_end_of_input();
}

static void *add_at_once(void *barrier)
{
    pthread_barrier_wait(barrier);
    assert(selfwatch_callback_add(print_incident, barrier));
    return NULL;
}

static void is_added_by_every_thread(void)
{
    pthread_t threads[24];
    pthread_barrier_t barriers[50];
    for (pthread_barrier_t *barrier = barriers; barrier < barriers + 50; barrier++) {
        pthread_barrier_init(barrier, NULL, 24);
        for (int i = 0; i < 24; i++)
            threads[i] = start(add_at_once, barrier);
        for (int i = 0; i < 24; i++)
            pthread_join(threads[i], NULL);
        selfwatch_callback_remove(print_incident, barrier);
    }
    selfwatch_callback_add(post, &heard);
    make_news();
    sem_wait(&heard);
}

static void hang(const selfwatch_incident *incident, void *unused)
{
    (void)unused;
    post(incident, &heard);
    sem_wait(&never);
}

static void confines_itself_often(void)
{
    selfwatch_callback_add(hang, NULL);
    make_news();
    sem_wait(&heard);
    for (int i = 0; i < 400; i++)
        assert(prctl(PR_SET_KEEPCAPS, 0, 0, 0, 0) == 0);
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
                                               SCENE(leaks_for_a_while),
                                               SCENE(only_seems_to_leak),
                                               SCENE(blocks_in_two_places),
                                               SCENE(is_added_by_every_thread),
                                               SCENE(confines_itself_often),
                                               {0}});
}
