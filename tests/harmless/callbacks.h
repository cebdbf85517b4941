/* Helpers of the harmless programs that have a callback. Unwatched, they have none. */
#pragma once
#include <selfwatch.h>
#include <semaphore.h>

#include "tests/harmless/sandbox.h"

static sem_t called;

/* Causes an incident, and waits until a callback posts `called`. */
static inline void provoke(void)
{
    while (sem_trywait(&called) == 0)
        continue;
    if (!selfwatch_is_watched())
        return;
    selfwatch_capture capture = selfwatch_capture_start("io");
    check(capture != 0, "the capture was refused");
    struct timespec limit = after(CLOCK_REALTIME, 10000);
    check(sem_timedwait(&called, &limit) == 0, "no callback came");
    selfwatch_capture_stop(capture);
}

static inline int is_provoked(const selfwatch_incident *incident)
{
    return incident->phase == SELFWATCH_TRIPPED && strcmp(incident->kind, "manual") == 0;
}

static inline void answer(const selfwatch_incident *incident, void *unused)
{
    (void)unused;
    if (is_provoked(incident))
        sem_post(&called);
}

static inline void answer_and_hang(const selfwatch_incident *incident, void *unused)
{
    answer(incident, unused);
    while (is_provoked(incident))
        pause();
}

static inline void listen_with(selfwatch_callback *function)
{
    sem_init(&called, 0, 0);
    check(selfwatch_callback_add(function, NULL) == selfwatch_is_watched(), "the callback was refused");
}
