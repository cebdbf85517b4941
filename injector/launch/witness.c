#include "injector/launch/witness.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analyzers/base/proc.h"
#include "injector/launch/process.h"

#define WATCH_MS 100
#define ANSWER_MS 100
#define MAX_ATTEMPTS 20
#define KEEP_WATCH 0

struct question {
    int number; /* repeated in the answer, so that a late one is not taken for the next */
    int signal; /* or KEEP_WATCH */
    pid_t sender;
    bool seen;
};

static bool take_pending(const struct question *question)
{
    sigset_t only;
    siginfo_t signal;
    sigemptyset(&only);
    sigaddset(&only, question->signal);
    while (sigtimedwait(&only, &signal, &(struct timespec){0}) > 0)
        if (signal.si_pid == question->sender)
            return true;
    return false;
}

static bool is_stopped(pid_t pid)
{
    struct sw_process_stat stat;
    return !sw_process_stat(pid, &stat) || stat.state == 'T' || stat.state == 't';
}

/* The launcher's next question, about the SIGCONT that woke it, ends the watch. */
static void keep_watch(int channel, pid_t program)
{
    while (poll(&(struct pollfd){.fd = channel, .events = POLLIN}, 1, WATCH_MS) <= 0)
        if (!is_stopped(program))
            kill(getppid(), SIGCONT);
}

static _Noreturn void be_witness(int channel, pid_t program)
{
    for (struct question question; recv(channel, &question, sizeof question, 0) == sizeof question;) {
        if (question.signal == KEEP_WATCH) {
            keep_watch(channel, program);
        } else {
            question.seen = take_pending(&question);
            send(channel, &question, sizeof question, MSG_NOSIGNAL);
        }
    }
    _exit(0);
}

struct sw_witness sw_witness_start(pid_t program, char *last_word)
{
    int ends[2] = {-1, -1};
    pid_t pid = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL); /* even while it is stopped */
        sw_keep_only(&ends[1], 1);
        sw_retitle("sw-witness", last_word);
        be_witness(ends[1], program);
    }
    close(ends[1]);
    return (struct sw_witness){.pid = pid, .channel = ends[0]};
}

bool sw_witness_saw(struct sw_witness *witness, const siginfo_t *signal)
{
    struct question question = {++witness->questions, signal->si_signo, signal->si_pid, false};
    if (witness->pid < 0 ||
        send(witness->channel, &question, sizeof question, MSG_NOSIGNAL | MSG_DONTWAIT) < 0)
        return false;
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        if (poll(&(struct pollfd){.fd = witness->channel, .events = POLLIN}, 1, ANSWER_MS) <= 0) {
            if (is_stopped(witness->pid)) /* the group was stopped, and the launcher alone continued */
                kill(witness->pid, SIGCONT);
        } else if (recv(witness->channel, &question, sizeof question, 0) != sizeof question) {
            return false;
        } else if (question.number == witness->questions) {
            return question.seen;
        }
    }
    return false;
}

void sw_witness_keep_watch(struct sw_witness *witness)
{
    struct question question = {.signal = KEEP_WATCH};
    send(witness->channel, &question, sizeof question, MSG_NOSIGNAL | MSG_DONTWAIT);
}

void sw_witness_stop(const struct sw_witness *witness)
{
    if (witness->pid > 0 && kill(witness->pid, SIGKILL) == 0)
        waitpid(witness->pid, NULL, 0);
}
