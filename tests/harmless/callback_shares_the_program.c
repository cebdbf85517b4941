/* A callback uses the program's heap, locks and descriptors, forks, and removes itself.
 * Its thread must be known to the C library, and must take none of the program's signals. */
#include <signal.h>
#include <sys/single_threaded.h>

#include "tests/harmless/callbacks.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static long shared;
static int ends[2];

static void contend(void)
{
    for (int i = 0; i < 100000; i++) {
        void *volatile block = malloc(5000);
        pthread_mutex_lock(&lock);
        shared++;
        pthread_mutex_unlock(&lock);
        free(block);
    }
}

static void on_incident(const selfwatch_incident *incident, void *unused)
{
    if (!is_provoked(incident))
        return;
    check(selfwatch_callback_remove(on_incident, unused), "a callback cannot remove itself");
    pid_t child = fork();
    if (child == 0)
        return; /* which ends the child, as the return of any last thread would */
    check(exit_code(child) == 0, "the child of a callback did not end");
    sem_post(&called);
    contend();
    dprintf(ends[1], "x");
}

int main(void)
{
    check(__libc_single_threaded, "there is a second thread before any callback");
    errno = EDOM;
    listen_with(on_incident);
    check(errno == EDOM, "errno changed");

    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGUSR1);
    sigprocmask(SIG_BLOCK, &awaited, NULL);
    kill(getpid(), SIGUSR1);
    usleep(20000);
    check(sigwaitinfo(&awaited, NULL) == SIGUSR1, "another thread took the signal");

    char byte;
    int watched = selfwatch_is_watched();
    check(pipe(ends) == 0, "pipe failed");
    provoke();
    contend();
    check(!watched || read(ends[0], &byte, 1) == 1, "the callback cannot use a descriptor");
    check(shared == 100000 * (1 + watched), "the mutex did not exclude");
    puts("ok");
}
