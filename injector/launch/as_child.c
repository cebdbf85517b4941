#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analyzers/base/clock.h"
#include "injector/actions/fail_on.h"
#include "injector/launch/process.h"
#include "injector/launch/reporting.h"
#include "injector/launch/signals.h"
#include "injector/say.h"

#define SUMMARY_MS 10000
#define VERDICT_MS 120000
#define HURRIED_SUMMARY_MS 1000
#define POLL_MS 100

/* Lines are relayed on a thread, so that signals get through while standard error is full. */
struct relay {
    const struct sw_launch *launch;
    pid_t reporter;
    int channel;
    enum sw_reporter_packet last_packet;
    struct sw_reporter_status status;
};

static void *relay_lines(void *context)
{
    struct relay *relay = context;
    enum sw_reporter_packet packet;
    do
        packet = sw_reporting_relay(relay->launch, relay->channel, &relay->status);
    while (packet == SW_REPORTER_LINE);
    relay->last_packet = packet;
    return NULL;
}

/* Someone who presses Ctrl-C again, or sends another SIGTERM, is not kept waiting. */
static bool asked_to_hurry(void)
{
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) || sigismember(&pending, SIGHUP) ||
           sigismember(&pending, SIGQUIT);
}

static bool can_say(void)
{
    return poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, 0) > 0;
}

static bool join_within(pthread_t thread, int64_t until_ms)
{
    struct timespec until = {until_ms / 1000, until_ms % 1000 * (long)SW_MILLISECOND_NS};
    return pthread_clockjoin_np(thread, NULL, CLOCK_MONOTONIC, &until) == 0;
}

static void await_summary(const struct relay *relay, pthread_t thread, bool is_gate)
{
    int64_t ended_ms = sw_now_ms(), hurried_ms = INT64_MAX;
    while (!join_within(thread, sw_now_ms() + POLL_MS)) {
        int64_t busy_until_ms = relay->status.busy_until_ms;
        if (hurried_ms == INT64_MAX && asked_to_hurry()) {
            sw_reporting_hurry(relay->channel);
            hurried_ms = (busy_until_ms ? sw_now_ms() : ended_ms) + HURRIED_SUMMARY_MS;
        }
        int64_t deadline_ms = MAX(ended_ms, busy_until_ms) + (is_gate ? VERDICT_MS : SUMMARY_MS);
        if (sw_now_ms() >= MIN(hurried_ms, deadline_ms)) {
            if (can_say())
                sw_say("not waiting for the summary, which is still being written to %s",
                       relay->launch->output.shown);
            return;
        }
    }
    if (relay->last_packet == SW_REPORTER_DONE)
        waitpid(relay->reporter, NULL, 0);
}

/* The exit status of a program that succeeded under --fail-on. */
static int pass_gate(const struct relay *relay)
{
    int status = sw_gate_status(relay->status.verdict);
    if (status && can_say())
        sw_say("the program succeeded, but --fail-on %s, so the status is %d",
               status == SW_EXIT_INCIDENT ? "matched" : "has no verdict", status);
    return status;
}

/* The child waits at a gate until the witness and the reporter exist, and answers only if exec fails. */
static pid_t fork_program(const struct sw_launch *launch, int *gate)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    pid_t program = fork();
    if (program == 0) {
        close(ends[0]);
        recv(ends[1], &(char){0}, 1, 0);
        int error = sw_launch_exec(launch);
        send(ends[1], &error, sizeof error, MSG_NOSIGNAL);
        _exit(SW_EXIT_CANNOT_RUN);
    }
    if (program > 0)
        close(ends[1]);
    *gate = ends[0];
    return program;
}

int sw_launch_as_child(struct sw_launch *launch)
{
    static struct relay relay; /* its thread may outlast this call */
    int gate = -1, error;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    if ((launch->program = fork_program(launch, &gate)) < 0)
        return sw_launch_abandon(launch, errno);
    struct sw_witness witness = sw_witness_start(launch->program, launch->last_word);
    relay.launch = launch;
    relay.reporter = sw_reporting_start(launch, &relay.channel);

    /* When the program closes a pipe, the other end must see it closed. */
    int kept[] = {STDERR_FILENO, gate, witness.channel, relay.channel};
    sw_keep_only(kept, sizeof kept / sizeof *kept);
    pthread_t thread;
    bool relaying = relay.reporter > 0 && sw_start_thread(&thread, relay_lines, &relay);
    shutdown(gate, SHUT_WR);

    int status = sw_forward_signals(launch->program, &witness);
    sw_witness_stop(&witness);
    bool started = recv(gate, &error, sizeof error, MSG_DONTWAIT) != sizeof error;
    if (!started)
        status = W_EXITCODE(sw_launch_abandon(launch, error), 0);
    sw_reporting_program_ended(relay.channel, status);
    bool is_gate = launch->settings->watch_fail_on && status == 0;
    if (relaying)
        await_summary(&relay, thread, is_gate);
    return is_gate ? pass_gate(&relay) : sw_end_like(status);
}
