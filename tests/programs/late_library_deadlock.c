/* A library to be loaded with dlopen, whose two threads take two locks in opposite orders.
 * build: shared
 */
#include <pthread.h>

static pthread_mutex_t left = PTHREAD_MUTEX_INITIALIZER, right = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold_one;

static void *take_right_first(void *unused)
{
    pthread_mutex_lock(&right);
    pthread_barrier_wait(&both_hold_one);
    pthread_mutex_lock(&left);
    return unused;
}

int take_left_first(void)
{
    pthread_t other;
    pthread_barrier_init(&both_hold_one, NULL, 2);
    pthread_create(&other, NULL, take_right_first, NULL);
    pthread_mutex_lock(&left);
    pthread_barrier_wait(&both_hold_one);
    pthread_mutex_lock(&right);
    return 0;
}
