/* Uses the first version of glibc's condition variables, as very old and some portable binaries do. */
#include "tests/programs/subject.h"

__asm__(".symver pthread_cond_wait, pthread_cond_wait@GLIBC_2.2.5");
__asm__(".symver pthread_cond_timedwait, pthread_cond_timedwait@GLIBC_2.2.5");
__asm__(".symver pthread_cond_signal, pthread_cond_signal@GLIBC_2.2.5");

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

int main(void)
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
