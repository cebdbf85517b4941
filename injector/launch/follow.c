/* The reporter's life: follow the program, sum up, then follow whatever outlives it. */
#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "analyzers/base/clock.h"
#include "analyzers/base/proc.h"
#include "analyzers/base/text.h"
#include "analyzers/read/ring_reader.h"
#include "analyzers/report/reporter.h"
#include "injector/actions/actions.h"
#include "injector/launch/changes.h"
#include "injector/launch/earlier_runs.h"
#include "injector/launch/reporting.h"
#include "injector/launch/tally.h"

#define SURVIVOR_POLL_MS 500
#define SWEEP_MS 60000
#define EXEC_POLL_MS 20
#define MAX_EXEC_MS 1000
#define LAST_RECORDS_MS 2000
#define UNEXPLAINED_WAIT_MS 1000

struct following {
    const struct sw_launch *launch;
    struct sw_reporter *reporter;
    int channel;
    bool ended; /* the program has ended */
    pid_t launcher;
    struct sw_changes changes;
    struct sw_tally tally;
    int64_t next_sweep_ms;
    struct sw_actions actions;
    struct sw_earlier_runs earlier;
    int mark;       /* from sw_mark_run, or -1 */
    bool succeeded; /* the program ended with status 0 */
};

static void send_packet(const struct following *following, enum sw_reporter_packet type, const char *line)
{
    SW_AUTO_FREE char *packet = sw_format("%c%s", type, line);
    /* While the program runs, a stream that nobody reads must not hold up the reports. */
    send(following->channel, packet, strnlen(packet, SW_MAX_REPORTER_PACKET),
         MSG_NOSIGNAL | (following->ended ? 0 : MSG_DONTWAIT));
}

static void send_number(const struct following *following, enum sw_reporter_packet type, long long number)
{
    char text[24];
    snprintf(text, sizeof text, "%lld", number);
    send_packet(following, type, text);
}

static void on_line(void *context, enum sw_line_kind kind, const char *line)
{
    const struct following *following = context;
    bool already_explained =
        *following->launch->note && sw_reporter_recording_count(following->reporter) == 0;
    if (kind != SW_LINE_SUMMARY || !(following->launch->quiet || already_explained))
        send_packet(following, SW_REPORTER_LINE, line);
}

static void on_earlier_line(void *context, enum sw_line_kind kind, const char *line)
{
    SW_AUTO_FREE char *whole = sw_format("in an earlier run: %s", line);
    if (kind != SW_LINE_SUMMARY)
        send_packet(context, SW_REPORTER_LINE, whole);
}

static void update(struct following *following)
{
    struct sw_tally now;
    if (sw_tally_read(following->launch->tally, &now)) {
        memcpy(&following->tally, &now, sizeof now);
        sw_reporter_set_tally(following->reporter, &now);
    }
    sw_actions_update(&following->actions);
    /* Not sooner: the folder of a program that fails to start is removed only if it is empty. */
    if (following->mark < 0 && (following->tally.images || sw_reporter_recording_count(following->reporter)))
        following->mark = sw_mark_run(following->launch->output.recordings);
    following->changes.polls_often =
        sw_earlier_runs_update(&following->earlier) || following->actions.underway.count > 0;
    if (sw_now_ms() >= following->next_sweep_ms) {
        following->next_sweep_ms = sw_now_ms() + SWEEP_MS;
        sw_sweep_shared_memory();
    }
}

static bool has_ended(pid_t program, int handle)
{
    struct sw_process_stat stat;
    if (handle >= 0)
        return poll(&(struct pollfd){.fd = handle, .events = POLLIN}, 1, 0) > 0;
    if (sw_process_stat(program, &stat))
        return stat.state == 'Z';
    return kill(program, 0) != 0 && errno == ESRCH;
}

/* Returns false if no status will come: the launcher was killed, or became the program. */
static bool await_status(struct following *following)
{
    while (!sw_changes_wait(&following->changes, following->channel))
        update(following);
    int status;
    if (recv(following->channel, &status, sizeof status, 0) != sizeof status)
        return false;
    sw_reporter_set_root_end(following->reporter, (uint32_t)following->launch->program, status);
    following->succeeded = status == 0;
    return true;
}

static void follow_program(struct following *following)
{
    pid_t program = following->launch->program;
    int handle = (int)syscall(SYS_pidfd_open, program, 0);
    if (!await_status(following))
        while (!has_ended(program, handle))
            if (!sw_changes_wait(&following->changes, handle))
                update(following);
    following->ended = true;
    sw_reporter_await_no_root_end(following->reporter);
    sw_remove_ring_of(program);
}

static bool any_watched(const struct following *following)
{
    return sw_shm_is_held(following->launch->tally) || sw_reporter_is_recording(following->reporter);
}

/* A process in exec holds no lock. It is younger than the reporter, and it is not asleep. */
static bool any_may_be_in_exec(const struct following *following)
{
    struct sw_process_stat own, other;
    if (following->launch->tally >= 0 && following->tally.children == 0)
        return false;
    DIR *processes = sw_process_stat(getpid(), &own) ? opendir("/proc") : NULL;
    if (!processes)
        return true;
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        found = pid > 0 && pid != getpid() && pid != following->launcher && sw_process_stat(pid, &other) &&
                other.start_ticks >= own.start_ticks && !strchr("SZXI", other.state);
    }
    closedir(processes);
    return found;
}

/* The locks are tried last, for a process that got through its exec during the search. */
static bool any_may_be_left(const struct following *following)
{
    return any_watched(following) || any_may_be_in_exec(following) || any_watched(following);
}

static bool asked_to_end(int milliseconds)
{
    sigset_t ending;
    sigemptyset(&ending);
    sigaddset(&ending, SIGTERM);
    return sigtimedwait(&ending, NULL, &(struct timespec){0, milliseconds * (long)SW_MILLISECOND_NS}) > 0;
}

/* Returns whether any process outlived the program. A service manager sends SIGTERM to all at once, so the
 * reporter then stays a little longer, to read their last records. */
static bool follow_survivors(struct following *following, bool watched)
{
    uint64_t images = following->tally.images;
    bool found = watched;
    int64_t last_seen_ms = sw_now_ms(), deadline_ms = INT64_MAX;
    do {
        bool is_acting = following->actions.underway.count > 0;
        int nap_ms = is_acting ? SW_ACTIONS_POLL_MS : watched ? SURVIVOR_POLL_MS : EXEC_POLL_MS;
        if (asked_to_end(nap_ms) && deadline_ms == INT64_MAX)
            deadline_ms = sw_now_ms() + LAST_RECORDS_MS;
        update(following);
        watched = any_watched(following);
        if (watched || is_acting || following->tally.images != images) {
            found = true;
            images = following->tally.images;
            last_seen_ms = sw_now_ms();
        }
    } while (sw_now_ms() < deadline_ms &&
             (following->actions.underway.count ||
              (sw_now_ms() - last_seen_ms < MAX_EXEC_MS && any_may_be_left(following))));
    return found;
}

static void interrupt_commands(struct following *following)
{
    sw_actions_interrupt(&following->actions);
    for (size_t i = 0; i < following->earlier.count; i++)
        sw_actions_interrupt(&following->earlier.items[i].actions);
}

/* Lets the commands that are under way finish, unless the launcher is in a hurry. */
static void await_commands_of(struct following *following, struct sw_actions *actions)
{
    if (!actions->underway.count)
        return;
    send_number(following, SW_REPORTER_WAIT, sw_actions_begin_waiting(actions));
    struct pollfd launcher = {.fd = following->channel, .events = POLLIN};
    int64_t explain_ms = sw_now_ms() + UNEXPLAINED_WAIT_MS;
    for (const char *incident; (incident = sw_actions_awaited(actions)); update(following)) {
        if (sw_now_ms() >= explain_ms) {
            explain_ms = INT64_MAX;
            SW_AUTO_FREE char *line = sw_format("waiting for the command on %s to end or time out", incident);
            send_packet(following, SW_REPORTER_LINE, line);
        }
        if (poll(&launcher, 1, SW_ACTIONS_POLL_MS) <= 0)
            continue;
        if (recv(launcher.fd, &(char){0}, 1, MSG_DONTWAIT) > 0)
            interrupt_commands(following);
        launcher.fd = -1;
    }
    send_number(following, SW_REPORTER_WAIT, 0);
}

static void await_commands(struct following *following)
{
    for (size_t i = 0; i < following->earlier.count; i++)
        await_commands_of(following, &following->earlier.items[i].actions);
    await_commands_of(following, &following->actions);
}

static void tidy_up(const struct following *following)
{
    sw_unmark_run(following->launch->output.recordings);
    sw_tally_remove(following->launch->id);
    sw_sweep_shared_memory();
}

static void sum_up(struct following *following)
{
    update(following);
    await_commands(following);
    bool goes_on = any_may_be_left(following), watched = goes_on && any_watched(following);
    sw_reporter_finish(following->reporter);
    const struct sw_settings *settings = following->launch->settings;
    if (settings->watch_fail_on && following->succeeded)
        send_number(following, SW_REPORTER_VERDICT, sw_reporter_judge(following->reporter, settings));
    if (!goes_on && !following->actions.underway.count) {
        tidy_up(following);
        send_packet(following, SW_REPORTER_DONE, "");
        return;
    }
    sw_sweep_shared_memory();
    send_packet(following, SW_REPORTER_DETACHED, "");
    shutdown(following->channel, SHUT_RDWR);
    (void)asked_to_end(0); /* a SIGTERM that came earlier was meant for the program */
    bool found = follow_survivors(following, watched);
    if (found)
        update(following);
    await_commands(following);
    sw_actions_stop(&following->actions);
    if (found)
        sw_reporter_finish(following->reporter);
    tidy_up(following);
}

/* The reporter is already there when a program turns out not to start. */
static bool was_abandoned(const struct sw_launch *launch)
{
    struct stat folder;
    struct sw_tally tally;
    return fstat(launch->output.recordings, &folder) == 0 && folder.st_nlink == 0 &&
           (!sw_tally_read(launch->tally, &tally) || tally.images == 0);
}

void sw_follow_run(struct sw_launch *launch, int channel)
{
    struct following following = {launch,
                                  .channel = channel,
                                  .mark = -1,
                                  .launcher = getppid(),
                                  .changes = sw_changes_in(launch->output.absolute),
                                  .next_sweep_ms = sw_now_ms() + SWEEP_MS,
                                  .actions = {.settings = launch->settings, .origin = &launch->origin}};
    sw_earlier_runs_find(&following.earlier, launch, on_earlier_line, &following);
    if (sw_reporter_open(launch->output.shown, on_line, &following, &following.reporter) != 0 ||
        chdir("/") != 0) {
        if (was_abandoned(launch))
            send_packet(&following, SW_REPORTER_DONE, "");
        return;
    }
    sw_reporter_set_kill_log(following.reporter, sw_tally_map_kills(launch->tally));
    sw_actions_attach(&following.actions, following.reporter, 0);
    sw_reporter_set_view(following.reporter, &launch->view);
    if (*launch->note)
        sw_reporter_add_note(following.reporter, launch->note);
    if (following.earlier.count)
        update(&following);
    follow_program(&following);
    if (was_abandoned(launch)) {
        tidy_up(&following);
        send_packet(&following, SW_REPORTER_DONE, "");
    } else {
        sum_up(&following);
    }
}
