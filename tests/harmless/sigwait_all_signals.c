/* Blocks all signals and collects them with sigwait and signalfd. An agent's thread that leaves
 * one unblocked receives it instead, and a sampler's ticks turn up as signals nobody sent. */
#include <signal.h>
#include <sys/signalfd.h>

#include "tests/harmless/harmless.h"

int main(void)
{
    sigset_t all;
    sigfillset(&all);
    burn(50);
    sigprocmask(SIG_BLOCK, &all, NULL);
    int fd = signalfd(-1, &all, SFD_NONBLOCK);
    check(fd >= 0, "signalfd failed");

    const int sent[] = {SIGTERM, SIGUSR1, SIGHUP, SIGALRM, SIGPROF, SIGURG, SIGRTMIN, SIGRTMAX};
    for (int i = 0; i < 8; i++) {
        int got;
        kill(getpid(), sent[i]);
        burn(30);
        check(sigwait(&all, &got) == 0 && got == sent[i], "sigwait returned a foreign signal");

        struct signalfd_siginfo info[4];
        kill(getpid(), sent[i]);
        burn(30);
        check(read(fd, info, sizeof info) == sizeof info[0] && (int)info[0].ssi_signo == sent[i],
              "signalfd lost our signal or delivered a foreign one");
    }
    puts("ok");
}
