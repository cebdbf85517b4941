/* What the programs that use selfwatch.h share. Each runs the scene that its first argument names. */
#pragma once
#include <assert.h>
#include <pthread.h>
#include <selfwatch.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define MS 1000000ULL
#define NAMED __attribute__((noinline))

struct scene {
    const char *name;
    void (*play)(void);
};
#define SCENE(name) \
    {               \
#name, name \
    }

static inline int play(const char *name, const struct scene *scenes)
{
    setlinebuf(stdout);
    for (; name && scenes->name; scenes++)
        if (strcmp(name, scenes->name) == 0) {
            scenes->play();
            return 0;
        }
    return 2;
}

static inline uint64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000 * MS + (uint64_t)now.tv_nsec;
}

static inline pthread_t start(void *(*body)(void *), void *argument)
{
    pthread_t thread;
    assert(pthread_create(&thread, NULL, body, argument) == 0);
    return thread;
}

static inline void await_end_of_input(void)
{
    char byte;
    while (read(STDIN_FILENO, &byte, 1) > 0)
        continue;
}

static inline void print_incident(const selfwatch_incident *incident, void *unused)
{
    static const char *const phases[] = {"",        "tripped", "confirmed", "updated",
                                         "dropped", "ended",   "levelled"};
    (void)unused;
    printf("%s %s name=%s counter=%s active=%d id=%llu value=%.0f threshold=%.0f lost=%llu severity=%s\n",
           incident->kind, phases[incident->phase], incident->name, incident->counter, incident->active,
           (unsigned long long)incident->id, incident->value, incident->threshold,
           (unsigned long long)incident->lost, incident->severity);
}
