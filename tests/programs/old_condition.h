/* Waits on a condition variable in both ways. Gives 0 if that works. */
#pragma once
#include "tests/programs/subject.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int wakes;

static void *wake(void *unused)
{
    pthread_mutex_lock(&lock);
    wakes++;
    pthread_cond_signal(&changed);
    pthread_mutex_unlock(&lock);
    return unused;
}

static int wait_twice(void)
{
    alarm(5);
    pthread_mutex_lock(&lock);
    pthread_detach(start_thread("waker", wake, NULL));
    while (wakes < 1)
        pthread_cond_wait(&changed, &lock);
    pthread_detach(start_thread("waker", wake, NULL));
    while (wakes < 2)
        pthread_cond_timedwait(&changed, &lock, &(struct timespec){time(NULL) + 60, 0});
    return pthread_mutex_unlock(&lock);
}
