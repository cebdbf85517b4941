/* Has no signal handlers, so it expects waits to run their course while a worker computes.
 * Most of these are never restarted after a handler: one sampler tick makes them fail with EINTR. */
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>

#include "tests/harmless/harmless.h"

static atomic_int stop;
static sem_t progress;

static void *worker(void *arg)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    while (!stop) {
        burn(5);
        sem_post(&progress);
    }
    return arg;
}

int main(void)
{
    int epoll = epoll_create1(0), pair[2];
    struct timeval limit = {0, 5000};
    check(epoll >= 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0, "setup failed");
    setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    sem_t sem;
    sem_init(&sem, 0, 0);
    sem_init(&progress, 0, 0);
    pthread_t t = start(worker, NULL);

    for (int i = 0; i < 12; i++) {
        struct timespec pause = {0, 5000000};
        struct timeval wait = {0, 5000};
        struct epoll_event event;
        char byte;
        burn(10);
        check(nanosleep(&pause, NULL) == 0, "nanosleep was interrupted");
        check(usleep(5000) == 0, "usleep was interrupted");
        check(poll(NULL, 0, 5) == 0, "poll was interrupted");
        check(select(0, NULL, NULL, NULL, &wait) == 0, "select was interrupted");
        check(epoll_wait(epoll, &event, 1, 5) == 0, "epoll_wait was interrupted");
        check(recv(pair[0], &byte, 1, 0) == -1 && errno == EAGAIN, "recv was interrupted");
        struct timespec end = after(CLOCK_REALTIME, 5);
        check(sem_timedwait(&sem, &end) == -1 && errno == ETIMEDOUT, "sem_timedwait was interrupted");
        while (sem_trywait(&progress) == 0)
            continue;
        check(sem_wait(&progress) == 0, "sem_wait was interrupted");
    }
    stop = 1;
    pthread_join(t, NULL);
    puts("ok");
}
