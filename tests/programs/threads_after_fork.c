/* A library that starts a thread in each child of fork, as allocators with background threads do. Its
 * constructor runs before the agent's, so its fork handler does too. */
// build: shared
#include <sched.h>
#include <sys/wait.h>

#include "tests/programs/subject.h"

static pthread_t background;
static _Atomic int runs[2];

static void *count(void *counter)
{
    ++*(_Atomic int *)counter;
    return NULL;
}

/* The new thread is held back by a policy under which it yields to every other, on the same core. */
static void start_background(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    pthread_create(&background, NULL, count, &runs[0]);
    pthread_setschedparam(background, SCHED_IDLE, &(struct sched_param){0});
}

__attribute__((constructor)) static void register_handler(void)
{
    pthread_atfork(NULL, NULL, start_background);
}

int each_thread_runs_once(void);

int each_thread_runs_once(void)
{
    if (fork() == 0) {
        limit_lifetime();
        pthread_t others[4];
        for (int i = 0; i < 4; i++)
            others[i] = start_thread("other", count, &runs[1]);
        for (int i = 0; i < 4; i++)
            pthread_join(others[i], NULL);
        pthread_join(background, NULL);
        _exit(runs[0] == 1 && runs[1] == 4 ? 0 : 1);
    }
    int status = 1;
    wait(&status);
    return status == 0;
}
