/* Sets attributes that belong to the process or follow it through exec, and finds them as it left them. */
#include <signal.h>
#include <sys/personality.h>
#include <sys/stat.h>

#include "tests/harmless/sandbox.h"

static void check_inherited(void)
{
    int death_signal = 0;
    sigset_t blocked;
    prctl(PR_GET_PDEATHSIG, &death_signal);
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    check(death_signal == SIGKILL, "the parent-death signal changed");
    check(personality(0xffffffff) & ADDR_NO_RANDOMIZE, "the personality changed");
    check(umask(0777) == 0777, "the umask changed");
    check(prctl(PR_GET_TIMERSLACK) == 1234, "the timer slack changed");
    check(sigismember(&blocked, SIGUSR1) && !sigismember(&blocked, SIGUSR2), "the signal mask changed");
    check(signal(SIGSEGV, SIG_IGN) == SIG_IGN && signal(SIGABRT, SIG_DFL) == SIG_DFL,
          "a disposition changed");
}

int main(int count, char **arguments)
{
    if (count == 1) {
        sigset_t one;
        sigemptyset(&one);
        sigaddset(&one, SIGUSR1);
        sigprocmask(SIG_SETMASK, &one, NULL);
        signal(SIGSEGV, SIG_IGN);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_TIMERSLACK, 1234);
        umask(0777);
        if (personality(ADDR_NO_RANDOMIZE) < 0)
            return puts("ok") < 0;
    }
    prctl(PR_SET_DUMPABLE, 0);
    churn(60);
    check_inherited();
    check(prctl(PR_GET_DUMPABLE) == 0, "the process became dumpable");
    if (count == 1)
        check(execl(arguments[0], arguments[0], "again", NULL) == 0, "exec failed");
    puts("ok");
}
