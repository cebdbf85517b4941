#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "agent/settings/quantity.h"
#include "analyzers/base/clock.h"
#include "analyzers/base/proc.h"
#include "analyzers/base/text.h"
#include "analyzers/read/ring_reader.h"
#include "injector/capture/client.h"
#include "injector/capture/delivery.h"
#include "injector/commands.h"
#include "injector/launch/breakpoints.h"
#include "injector/say.h"
#include "injector/watched.h"

#define POLL_NS 50000000L
#define TIMEOUT_MS 15000 /* beyond when an answer is due */
#define STOPPED_TIMEOUT_MS 1000

enum { DURATION };
static const struct sw_flag flags[] = {
    [DURATION] = {"--duration", 'd', "TIME",
                  "how long to capture; by default the process's manual.capture, 5s"},
    {0},
};

struct capture {
    struct sw_client client;
    struct sw_capture_request request;
    struct sw_answer answer;
    int64_t since_ms; /* of the request, and then of the capture */
    int64_t awake_ms; /* when the process was last seen not to be stopped */
    int signal;       /* that interrupted the tool, or 0 */
};

static sigset_t ending_signals(void)
{
    sigset_t ending;
    sigemptyset(&ending);
    sigaddset(&ending, SIGINT);
    sigaddset(&ending, SIGTERM);
    sigaddset(&ending, SIGHUP);
    return ending;
}

static void show_progress(const struct capture *capture)
{
    if (!isatty(STDERR_FILENO) || capture->answer.state != SW_SLOT_CAPTURING)
        return;
    double whole_s = (double)capture->answer.duration_ns / 1e9;
    double passed_s = (double)(sw_now_ms() - capture->since_ms) / 1e3;
    fprintf(stderr, "\rselfwatch: capturing, %.1f of %.1f s; Ctrl-C ends it early\033[K",
            MIN(passed_s, whole_s), whole_s);
}

/* An error says what became of the process, in words that follow its name. */
static bool is_worth_waiting(struct capture *capture, bool watched, struct sw_error *error)
{
    struct sw_process_stat stat;
    int64_t now = sw_now_ms();
    bool begun = capture->answer.state == SW_SLOT_CAPTURING;
    if (!watched)
        return sw_fail(error, "%s",
                       begun ? "was killed during the capture, or its agent switched off"
                             : "ended before the capture began, or its agent switched off");
    if (!sw_process_stat((pid_t)capture->client.header.pid, &stat) ||
        (stat.state != 'T' && stat.state != 't'))
        capture->awake_ms = now;
    if (now - capture->awake_ms > STOPPED_TIMEOUT_MS)
        return sw_fail(
            error, "%s",
            begun ? "was stopped during the capture; what it has captured is reported when it continues"
                  : "is stopped; continue it, and ask again");
    int64_t duration_ms = (int64_t)(MIN(capture->answer.duration_ns, SW_MAX_CAPTURE_NS) / SW_MILLISECOND_NS);
    if (now > capture->since_ms + duration_ms + TIMEOUT_MS)
        return sw_fail(error, "does not answer; `selfwatch attach` examines it from outside");
    return true;
}

/* Fails as is_worth_waiting does. The first interruption ends the capture, and the second the waiting. */
static bool await_answer(struct capture *capture, struct sw_error *error)
{
    const sigset_t ending = ending_signals();
    for (capture->since_ms = capture->awake_ms = sw_now_ms();;) {
        /* Checked before the answer is read, since that may be the process's last act. */
        bool watched = sw_shm_is_held(capture->client.ring);
        uint32_t before = capture->answer.state;
        capture->answer = sw_client_answer(&capture->client);
        if (capture->answer.state == SW_SLOT_DONE || capture->answer.state == SW_SLOT_REFUSED)
            return true;
        if (capture->answer.state != before)
            capture->since_ms = sw_now_ms();
        if (!is_worth_waiting(capture, watched, error))
            return false;
        show_progress(capture);
        int signal = sigtimedwait(&ending, NULL, &(struct timespec){0, POLL_NS});
        if (signal <= 0)
            continue;
        bool again = capture->signal != 0;
        capture->signal = signal;
        sw_client_withdraw(&capture->client);
        if (again || sw_client_answer(&capture->client).state == SW_SLOT_IDLE)
            return sw_fail(error, "was not waited for: interrupted, and the request is withdrawn");
    }
}

static int ask_and_report(struct capture *capture)
{
    const sigset_t ending = ending_signals();
    unsigned pid = capture->client.header.pid;
    sigprocmask(SIG_BLOCK, &ending, NULL);
    struct sw_error error;
    if (!sw_client_ask(&capture->client, &capture->request, &error))
        return sw_refuse_error(&error);
    bool answered = await_answer(capture, &error);
    sw_client_withdraw(&capture->client);
    close(capture->client.ring);
    sigprocmask(SIG_UNBLOCK, &ending, NULL);
    if (isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
    if (!answered)
        return sw_refuse("process %u %s", pid, error.text);
    if (capture->answer.state == SW_SLOT_REFUSED)
        return sw_refuse("cannot capture \"%s\" in process %u: %s", capture->request.name, pid,
                         capture->answer.refusal);
    return sw_deliver_report(capture->client.header.output, capture->client.ticket, &error)
               ? 0
               : sw_refuse_error(&error);
}

static int run(const struct sw_arguments *arguments)
{
    struct capture capture = {0};
    struct sw_capture_request *request = &capture.request;
    const char *event = arguments->operands[1], *duration = arguments->flags[DURATION];
    pid_t pid;
    struct sw_error error;
    if (!sw_parse_pid(arguments->operands[0], &pid, &error))
        return sw_refuse_error(&error);
    if (snprintf(request->name, sizeof request->name, "%s", event) >= (int)sizeof request->name)
        return sw_refuse("the name of an event has %zu bytes at most", sizeof request->name - 1);
    if (duration && (sw_quantity_parse(&sw_durations, duration, &request->duration_ns) ||
                     request->duration_ns < SW_MILLISECOND_NS || request->duration_ns > SW_MAX_CAPTURE_NS))
        return sw_refuse("--duration takes a time from 1ms to 1h, such as 5s, and not \"%s\"", duration);
    if (!sw_client_open(&capture.client, pid, &error) ||
        !sw_breakpoints_complete_request((int)capture.client.header.pid, request, &error))
        return sw_refuse_error(&error);
    int status = ask_and_report(&capture);
    return capture.signal ? 128 + capture.signal : status;
}

const struct sw_command sw_command_capture = {
    .name = "capture",
    .operands = "PID EVENT",
    .min_operands = 2,
    .max_operands = 2,
    .help = "Have a watched process capture a profile event, or `threads`, now; then print the report",
    .flags = flags,
    .run = run,
};
