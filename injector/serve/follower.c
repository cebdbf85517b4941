#include "injector/serve/follower.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "analyzers/base/clock.h"
#include "injector/launch/process.h"
#include "injector/live_recording.h"
#include "injector/serve/history.h"

#define IDLE_POLL_MS 1000
#define EAGER_POLL_MS 20
/* Samples reach the recording once an interval. Parca allows three seconds beyond the span. */
#define MAX_WAIT_NS (1500 * SW_MILLISECOND_NS)
#define NICENESS 10
#define MAX_RESIDENT_KIB (SW_RECORDING_MAX_BYTES >> 10)

struct follower {
    int channel;
    SW_ARRAY(struct sw_profile_job) jobs;
    struct sw_history history;
};

static uint64_t now_ns(void)
{
    return (uint64_t)sw_now_ms() * SW_MILLISECOND_NS;
}

static void send_all(int channel, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t sent = send(channel, (const char *)bytes + done, size - done, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            _exit(0);
        done += (size_t)MAX(sent, 0);
    }
}

static void send_reply(int channel, uint64_t ticket, struct sw_reply reply, bool is_leaving)
{
    if (reply.size > SW_MAX_PROFILE_SIZE) {
        free(reply.body);
        reply =
            sw_refusal(SW_HTTP_UNAVAILABLE, "the profile is larger than %u MiB", SW_MAX_PROFILE_SIZE >> 20);
    }
    struct sw_reply_header header = {ticket, reply.status, (uint32_t)reply.size, is_leaving};
    send_all(channel, &header, sizeof header);
    send_all(channel, reply.body, reply.size);
    free(reply.body);
}

/* Waits up to `wait_ms` for the first job, and takes all that have come. */
static void take_jobs(struct follower *follower, int wait_ms)
{
    for (; poll(&(struct pollfd){.fd = follower->channel, .events = POLLIN}, 1, wait_ms) > 0; wait_ms = 0) {
        struct sw_profile_job job;
        if (recv(follower->channel, &job, sizeof job, MSG_WAITALL) != sizeof job)
            _exit(0);
        if (!job.withdrawn)
            *SW_PUSH(&follower->jobs) = job;
        for (size_t i = 0; job.withdrawn && i < follower->jobs.count; i++)
            if (follower->jobs.items[i].ticket == job.ticket)
                follower->jobs.items[i] = follower->jobs.items[--follower->jobs.count];
    }
}

/* Ends once the server has stopped asking, so that a later request tries afresh. */
static _Noreturn void refuse_all(struct follower *follower, uint32_t pid)
{
    for (take_jobs(follower, IDLE_POLL_MS); follower->jobs.count; take_jobs(follower, 0)) {
        SW_EACH(job, &follower->jobs)
            send_reply(follower->channel, job->ticket,
                       sw_refusal(SW_HTTP_NOT_FOUND, "no recording of process %u can be read", pid), true);
        follower->jobs.count = 0;
    }
    _exit(0);
}

static bool is_due(const struct sw_history *history, const struct sw_profile_job *job, uint64_t now)
{
    uint64_t to_ns = job->from_ns + job->span_ns;
    if (history->recording->finished)
        return true;
    return sw_history_is_whole(history) &&
           (!job->span_ns || (now >= to_ns && history->recording->last_ns >= to_ns) ||
            now >= to_ns + MAX_WAIT_NS);
}

static bool has_grown_too_large(void)
{
    struct rusage usage;
    return getrusage(RUSAGE_SELF, &usage) == 0 && (uint64_t)usage.ru_maxrss > MAX_RESIDENT_KIB;
}

/* Returns how long to wait before calling it again. */
static int answer_jobs(struct follower *follower)
{
    struct sw_history *history = &follower->history;
    uint64_t now = now_ns(), next_ns = now + IDLE_POLL_MS * SW_MILLISECOND_NS, needed_ns = now;
    SW_EACH(job, &follower->jobs)
        needed_ns = MIN(needed_ns, job->from_ns);
    sw_history_update(history, needed_ns, now);
    size_t kept = 0;
    SW_EACH(job, &follower->jobs) {
        if (is_due(history, job, now)) {
            send_reply(follower->channel, job->ticket, sw_history_profile(history, job, now),
                       history->recording->finished);
            continue;
        }
        next_ns = MIN(next_ns, MAX(job->from_ns + job->span_ns, now + EAGER_POLL_MS * SW_MILLISECOND_NS));
        follower->jobs.items[kept++] = *job;
    }
    follower->jobs.count = kept;
    return (int)((next_ns - now) / SW_MILLISECOND_NS);
}

void sw_follow_for_server(const struct sw_member *member, int channel)
{
    sw_keep_only((int[]){channel, STDERR_FILENO}, 2);
    setpriority(PRIO_PROCESS, 0, NICENESS);
    struct follower follower = {.channel = channel};
    int file = sw_open_live_recording(&member->view.header, member->name, &member->file);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (file < 0)
        refuse_all(&follower, member->pid);
    sw_history_open(&follower.history, file, member->name);
    int wait_ms = IDLE_POLL_MS;
    do {
        take_jobs(&follower, wait_ms);
        wait_ms = answer_jobs(&follower);
    } while (!follower.history.recording->finished && !has_grown_too_large());
    _exit(0);
}
