/* Prints its pid, then the number of each signal that it gets. SIGTERM ends it and SIGTSTP stops it. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(void)
{
    sigset_t heard;
    sigemptyset(&heard);
    sigaddset(&heard, SIGHUP);
    sigaddset(&heard, SIGINT);
    sigaddset(&heard, SIGUSR1);
    sigaddset(&heard, SIGRTMIN);
    sigaddset(&heard, SIGRTMAX);
    sigprocmask(SIG_BLOCK, &heard, NULL);
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("pid %d\n", getpid());
    for (;;) {
        int number = sigwaitinfo(&heard, NULL);
        if (number > 0)
            printf("got %d\n", number);
    }
}
