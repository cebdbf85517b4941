/* Two processes take turns through a mutex and condition variable in shared memory.
 * An agent that stores data in a lock, or assumes its owner is a local thread, breaks them. */
#include <sys/mman.h>

#include "tests/harmless/harmless.h"

struct shared {
    pthread_mutex_t mutex;
    pthread_cond_t cond;
    int turn;
};

static void play(struct shared *s, int me)
{
    for (int i = 0; i < 50; i++) {
        check(pthread_mutex_lock(&s->mutex) == 0, "lock failed");
        while (s->turn % 2 != me)
            check(pthread_cond_wait(&s->cond, &s->mutex) == 0, "wait failed");
        s->turn++;
        pthread_cond_signal(&s->cond);
        burn(2);
        check(pthread_mutex_unlock(&s->mutex) == 0, "unlock failed");
    }
}

int main(void)
{
    struct shared *s = mmap(NULL, sizeof *s, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    check(s != MAP_FAILED, "mmap failed");
    pthread_mutexattr_t mutex_attr;
    pthread_mutexattr_init(&mutex_attr);
    pthread_mutexattr_setpshared(&mutex_attr, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(&s->mutex, &mutex_attr);
    pthread_condattr_t cond_attr;
    pthread_condattr_init(&cond_attr);
    pthread_condattr_setpshared(&cond_attr, PTHREAD_PROCESS_SHARED);
    pthread_cond_init(&s->cond, &cond_attr);

    pid_t pid = fork();
    check(pid >= 0, "fork failed");
    play(s, pid == 0);
    if (pid == 0)
        _exit(0);
    check(exit_code(pid) == 0 && s->turn == 100, "turns were lost");
    puts("ok");
}
