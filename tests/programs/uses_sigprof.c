/* Computes, uses SIGPROF in the way that its argument names, and computes again. Prints "ok" if it saw what
 * it would see unwatched. */
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/time.h>

#include "tests/harmless/harmless.h"

static volatile sig_atomic_t ticks;
static sigset_t only;

static void on_tick(int number)
{
    ticks = number;
}

static void *block_and_burn(void *unused)
{
    pthread_sigmask(SIG_BLOCK, &only, NULL);
    burn(200);
    sigset_t pending;
    check(sigpending(&pending) == 0 && !sigismember(&pending, SIGPROF), "a tick is pending");
    return unused;
}

static void take_by_sigaction(void)
{
    struct sigaction old;
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = on_tick}, &old);
    check(old.sa_handler == SIG_DFL, "SIGPROF had a handler");
}

/* Runs before every library's constructor. */
static void early(int count, char **words)
{
    if (count > 1 && !strcmp(words[1], "early"))
        take_by_sigaction();
}
__attribute__((section(".preinit_array"), used)) static void (*const run_early)(int, char **) = early;

int main(int count, char **words)
{
    const char *way = count > 1 ? words[1] : "";
    static unsigned short counts[1];
    siginfo_t info;
    struct sigaction seen;
    sigemptyset(&only);
    sigaddset(&only, SIGPROF);
    burn(30);
    if (!strcmp(way, "looks")) {
        check(!sigaction(SIGPROF, NULL, &seen) && seen.sa_handler == SIG_DFL && !seen.sa_flags,
              "not the default");
        sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_tick, .sa_flags = SA_ONSTACK}, NULL);
        check(!sigaction(SIGUSR1, NULL, &seen) && !sigismember(&seen.sa_mask, SIGPROF), "a mask was changed");
    } else if (!strcmp(way, "sigaction")) {
        take_by_sigaction();
    } else if (!strcmp(way, "signal")) {
        check(signal(SIGPROF, on_tick) == SIG_DFL, "SIGPROF had a handler");
    } else if (!strcmp(way, "profil")) {
        profil(counts, sizeof counts, 0, 2);
        setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
    } else if (!strcmp(way, "sigwait")) {
        sigprocmask(SIG_BLOCK, &only, NULL);
        kill(getpid(), SIGPROF);
        check(sigwaitinfo(&only, &info) == SIGPROF && info.si_pid == getpid(), "our signal was lost");
    } else if (!strcmp(way, "signalfd")) {
        check(signalfd(-1, &only, 0) >= 0, "signalfd failed");
    } else if (!strcmp(way, "setitimer")) {
        setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = 1000}, NULL);
        burn(5000);
    } else if (!strcmp(way, "fork")) {
        pid_t child = fork();
        if (child)
            return exit_code(child);
        burn(30);
        take_by_sigaction();
    } else if (!strcmp(way, "exec")) {
        signal(SIGPROF, SIG_IGN);
        execl("/proc/self/exe", words[0], "ignored", NULL);
    } else if (!strcmp(way, "ignored")) {
        check(!sigaction(SIGPROF, NULL, &seen) && seen.sa_handler == SIG_IGN, "exec lost the action");
    } else if (!strcmp(way, "blocks")) {
        pthread_join(start(block_and_burn, NULL), NULL);
    }
    burn(150);
    check(!ticks, "a foreign tick arrived");
    puts("ok");
}
