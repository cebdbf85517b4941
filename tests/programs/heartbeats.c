/* Heartbeats that are missed, and ones that only seem to be. */
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>

#include "tests/programs/self_care.h"

static atomic_int confirmed;
static sem_t never;

static void count_confirmed(const selfwatch_incident *incident, void *unused)
{
    (void)unused;
    confirmed += incident->phase == SELFWATCH_CONFIRMED && strcmp(incident->kind, "stall") == 0;
}

static selfwatch_heartbeat beating(const char *name, uint64_t deadline_ms)
{
    selfwatch_heartbeat heartbeat = selfwatch_heartbeat_create(name, deadline_ms * MS);
    selfwatch_heartbeat_beat(heartbeat);
    return heartbeat;
}

static NAMED void crunch(void)
{
    // clang-format off
    while (!confirmed) continue; /* spins */
    // clang-format on
}

static void running(void)
{
    pthread_setname_np(pthread_self(), "cruncher");
    selfwatch_callback_add(count_confirmed, NULL);
    selfwatch_heartbeat heartbeat = beating("frames", 300);
    crunch();
    selfwatch_heartbeat_beat(heartbeat);
}

static NAMED void *await_reply(void *name)
{
    beating(name, 300);
    sem_wait(&never); /* blocks */
    return NULL;
}

static void blocked(void)
{
    await_reply("requests");
}

static void two_names(void)
{
    for (int i = 0; i < 3; i++)
        start(await_reply, "pool");
    start(await_reply, "timer");
    await_end_of_input();
}

static NAMED void doze(void)
{
    while (!confirmed)
        usleep(20000); /* dozes */
}

/* Its deadline is the setting, as is that of its event loop. */
static void in_a_loop(void)
{
    int ends[2];
    assert(pipe(ends) == 0);
    selfwatch_callback_add(count_confirmed, NULL);
    selfwatch_heartbeat heartbeat = beating("loop", 0);
    for (int turn = 0; turn < 60; turn++) {
        poll((struct pollfd[]){{.fd = ends[0], .events = POLLIN}, {.fd = ends[1]}}, 2, 5);
        selfwatch_heartbeat_beat(heartbeat);
        if (turn == 40) {
            doze();
            usleep(600000);
        }
    }
}

static void steady(void)
{
    selfwatch_heartbeat heartbeat = beating("steady", 600);
    printf("pid %d\n", getpid());
    while (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 20) <= 0)
        selfwatch_heartbeat_beat(heartbeat);
}

static void stopped_at_once(void)
{
    selfwatch_heartbeat heartbeat = beating("new", 1000);
    printf("pid %d\n", getpid());
    raise(SIGSTOP);
    usleep(300000);
    selfwatch_heartbeat_stop(heartbeat);
}

static void *beat_once(void *unused)
{
    beating("thread that ended", 400);
    return unused;
}

static void *linger(void *unused)
{
    usleep(900000);
    return unused;
}

static void tidy_up_slowly(void)
{
    usleep(900000);
}

static void excused(void)
{
    selfwatch_heartbeat_create("never begun", 400 * MS);
    selfwatch_heartbeat_stop(beating("stopped", 400));
    selfwatch_heartbeat spent = beating("destroyed", 400);
    selfwatch_heartbeat_destroy(spent);
    selfwatch_heartbeat_create("in the same slot", 400 * MS);
    selfwatch_heartbeat_beat(spent);
    pthread_join(start(beat_once, NULL), NULL);
    pthread_t heir = start(linger, NULL); /* to that thread's state */
    selfwatch_heartbeat parents = beating("the parent's", 400);
    if (fork() == 0) {
        linger(NULL);
        _exit(0);
    }
    selfwatch_heartbeat_stop(parents);
    wait(NULL);
    pthread_join(heir, NULL);
    atexit(tidy_up_slowly);
    beating("at exit", 400);
}

static void tidy_up_busily(void)
{
    for (uint64_t end = clock_ns(CLOCK_MONOTONIC) + 700 * MS; clock_ns(CLOCK_MONOTONIC) < end;)
        continue;
}

static void busy_exit(void)
{
    atexit(tidy_up_busily);
    beating("at exit", 400);
}

static void in_a_child(void)
{
    selfwatch_callback_add(count_confirmed, NULL);
    selfwatch_heartbeat heartbeat = selfwatch_heartbeat_create("inherited", 200 * MS);
    if (fork() == 0) {
        printf("pid %d\n", getpid());
        selfwatch_heartbeat_beat(heartbeat);
        doze();
        exit(0);
    }
    wait(NULL);
    assert(!confirmed);
}

int main(int count, char **arguments)
{
    (void)count;
    sem_init(&never, 0, 0);
    return play(arguments[1], (struct scene[]){SCENE(running),
                                               SCENE(blocked),
                                               SCENE(two_names),
                                               SCENE(in_a_loop),
                                               SCENE(steady),
                                               SCENE(stopped_at_once),
                                               SCENE(excused),
                                               SCENE(busy_exit),
                                               SCENE(in_a_child),
                                               {0}});
}
