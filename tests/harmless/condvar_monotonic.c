/* Waits on a condition variable set to CLOCK_MONOTONIC. glibc has two versions of these functions;
 * an agent that forwards to the old one gets wrong timeouts, lost wake-ups or a crash. */
#include "tests/harmless/harmless.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t cond;
static int turn;

static void check_timeout(int result, struct timespec end)
{
    struct timespec now = after(CLOCK_MONOTONIC, 0);
    check(result == ETIMEDOUT, "the wait did not time out");
    check(now.tv_sec > end.tv_sec || (now.tv_sec == end.tv_sec && now.tv_nsec >= end.tv_nsec),
          "the wait timed out early");
}

static void *player(void *second)
{
    pthread_mutex_lock(&mutex);
    for (int i = 0; i < 100; i++) {
        while (turn % 2 != (second != NULL))
            check(pthread_cond_wait(&cond, &mutex) == 0, "pthread_cond_wait failed");
        turn++;
        second ? pthread_cond_signal(&cond) : pthread_cond_broadcast(&cond);
    }
    pthread_mutex_unlock(&mutex);
    return NULL;
}

int main(void)
{
    pthread_condattr_t attr;
    pthread_condattr_init(&attr);
    pthread_condattr_setclock(&attr, CLOCK_MONOTONIC);
    check(pthread_cond_init(&cond, &attr) == 0, "the clock attribute was refused");

    int result;
    pthread_mutex_lock(&mutex);
    struct timespec end = after(CLOCK_MONOTONIC, 50);
    while ((result = pthread_cond_timedwait(&cond, &mutex, &end)) == 0)
        continue;
    check_timeout(result, end);
#if __GLIBC_PREREQ(2, 30)
    end = after(CLOCK_MONOTONIC, 50);
    while ((result = pthread_cond_clockwait(&cond, &mutex, CLOCK_MONOTONIC, &end)) == 0)
        continue;
    check_timeout(result, end);
#endif
    pthread_mutex_unlock(&mutex);

    pthread_t t = start(player, &turn);
    player(NULL);
    pthread_join(t, NULL);
    check(turn == 200 && pthread_cond_destroy(&cond) == 0, "turns were lost");
    puts("ok");
}
