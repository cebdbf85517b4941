#include "injector/launch/signals.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define SIGNAL_STATUS_BASE 128

static sigset_t only(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

static bool continue_is_pending(void)
{
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, SIGCONT) == 1;
}

/* Lets a signal do to the launcher what it does by default. A stop would discard a SIGCONT that has yet to be
 * passed on, so that is looked for at the last moment. */
static void raise_with_default_action(int number, bool stops)
{
    sigset_t set = only(number);
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    pid_t self = getpid();
    if (stops && continue_is_pending())
        return;
    kill(self, number);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
}

/* Two ordinary signals in quick succession may merge in the witness and not in the launcher, so a second one
 * that is already waiting goes with the first. */
static bool went_to_group(struct sw_witness *witness, const siginfo_t *signal)
{
    if (!sw_witness_saw(witness, signal))
        return false;
    sigset_t same = only(signal->si_signo);
    siginfo_t repeat;
    while (signal->si_signo < SIGRTMIN && sigtimedwait(&same, &repeat, &(struct timespec){0}) > 0)
        if (!sw_witness_saw(witness, &repeat) && repeat.si_pid != signal->si_pid)
            return false;
    return true;
}

static void pass_on(pid_t program, struct sw_witness *witness, const siginfo_t *signal)
{
    bool about_a_child = signal->si_signo == SIGCHLD && signal->si_code > 0;
    if (about_a_child || (went_to_group(witness, signal) && getpgid(program) == getpgrp()))
        return;
    bool stops = signal->si_signo == SIGTSTP || signal->si_signo == SIGTTIN || signal->si_signo == SIGTTOU;
    if ((stops && continue_is_pending()) || (signal->si_code == SI_USER && signal->si_pid == witness->pid))
        return;
    if (signal->si_code == SI_QUEUE)
        sigqueue(program, signal->si_signo, signal->si_value);
    else
        kill(program, signal->si_signo);
    if (stops && continue_is_pending()) /* the group's SIGCONT may have overtaken this one */
        kill(program, SIGCONT);
}

/* A shell sees only the launcher, so the launcher stops when the program does. */
static void stop_too(int number, struct sw_witness *witness)
{
    sw_witness_keep_watch(witness);
    raise_with_default_action(number, true);
}

int sw_forward_signals(pid_t program, struct sw_witness *witness)
{
    sigset_t all;
    sigfillset(&all);
    for (;;) {
        int status;
        /* Any child: as a container's first process, the launcher inherits the orphans. */
        for (pid_t child; (child = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
            if (child == program && !WIFSTOPPED(status))
                return status;
            if (child == program)
                stop_too(WSTOPSIG(status), witness);
            else if (child == witness->pid && !WIFSTOPPED(status))
                witness->pid = -1;
        }
        siginfo_t signal;
        if (sigwaitinfo(&all, &signal) > 0)
            pass_on(program, witness, &signal);
    }
}

int sw_end_like(int wait_status)
{
    if (!WIFSIGNALED(wait_status))
        return WEXITSTATUS(wait_status);
    prctl(PR_SET_DUMPABLE, 0); /* a core of ours would replace the program's */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    raise_with_default_action(WTERMSIG(wait_status), false);
    return SIGNAL_STATUS_BASE + WTERMSIG(wait_status); /* process 1 cannot kill itself */
}
