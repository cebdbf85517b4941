#include "injector/serve/followers.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analyzers/base/clock.h"
#include "injector/serve/follower.h"

#define TIMEOUT_MS 60000 /* beyond the profile's own span */
#define MAX_IDLE_MS (10LL * 60 * 1000)
#define MAX_REAP_MS 1000

#define EACH_FOLLOWER(follower, followers)                   \
    for (struct sw_follower * (follower) = (followers)->all; \
         (follower) < (followers)->all + SW_MAX_FOLLOWERS; (follower)++)
#define EACH_JOB(job, followers) \
    for (struct sw_pending_job * (job) = (followers)->jobs; (job) < (followers)->jobs + SW_MAX_JOBS; (job)++)

/* With NULL, finds a free place. */
static struct sw_pending_job *first_job_of(struct sw_followers *followers, const struct sw_follower *follower)
{
    EACH_JOB(job, followers)
    if (job->follower == follower)
        return job;
    return NULL;
}

static struct sw_pending_job *job_with(struct sw_followers *followers, uint64_t ticket)
{
    EACH_JOB(job, followers)
    if (job->follower && job->ticket == ticket)
        return job;
    return NULL;
}

static void end_follower(struct sw_followers *followers, struct sw_follower *follower, const char *reason)
{
    if (follower->pid > 0)
        kill(follower->pid, SIGKILL);
    close(follower->channel);
    free(follower->body);
    *follower = (struct sw_follower){0};
    for (struct sw_pending_job *job; (job = first_job_of(followers, follower));) {
        job->follower = NULL;
        followers->deliver(followers->context, job->ticket, sw_refusal(SW_HTTP_UNAVAILABLE, "%s", reason));
    }
}

/* A follower that has been reaped keeps its place until its last reply has been read, but not its pid. */
static bool reap(struct sw_followers *followers)
{
    pid_t ended;
    while ((ended = waitpid(-1, NULL, WNOHANG)) > 0)
        EACH_FOLLOWER(follower, followers)
    if (follower->pid == ended)
        follower->pid = -1;
    return ended < 0;
}

static struct sw_follower *free_place(struct sw_followers *followers)
{
    struct sw_follower *idlest = NULL;
    EACH_FOLLOWER(follower, followers)
    {
        if (!follower->pid)
            return follower;
        if ((!idlest || follower->used_ms < idlest->used_ms) && !first_job_of(followers, follower))
            idlest = follower;
    }
    if (idlest)
        end_follower(followers, idlest, "");
    return idlest;
}

static struct sw_follower *follower_of(struct sw_followers *followers, const struct sw_member *member)
{
    EACH_FOLLOWER(follower, followers)
    if (follower->pid > 0 && follower->ring == member->file.st_ino)
        return follower;
    struct sw_follower *follower = free_place(followers);
    int ends[2];
    if (!follower || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return NULL;
    pid_t pid = fork();
    if (pid == 0) {
        followers->in_child(followers->context);
        sw_follow_for_server(member, ends[1]);
    }
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return NULL;
    }
    *follower = (struct sw_follower){.pid = pid, .channel = ends[0], .ring = member->file.st_ino};
    return follower;
}

static bool send_job(struct sw_followers *followers, struct sw_follower *follower,
                     const struct sw_profile_job *job)
{
    follower->used_ms = sw_now_ms();
    if (send(follower->channel, job, sizeof *job, MSG_DONTWAIT | MSG_NOSIGNAL) == sizeof *job)
        return true;
    end_follower(followers, follower, "the reader of the recording takes no requests");
    return false;
}

struct sw_reply sw_followers_submit(struct sw_followers *followers, const struct sw_member *member,
                                    const struct sw_profile_job *job)
{
    struct sw_pending_job *pending = first_job_of(followers, NULL);
    struct sw_follower *follower = pending ? follower_of(followers, member) : NULL;
    if (!follower || !send_job(followers, follower, job))
        return sw_refusal(SW_HTTP_UNAVAILABLE, "too many profiles are being taken; ask again later");
    *pending = (struct sw_pending_job){
        follower, job->ticket, sw_now_ms() + (int64_t)(job->span_ns / SW_MILLISECOND_NS) + TIMEOUT_MS};
    return (struct sw_reply){0};
}

void sw_followers_withdraw(struct sw_followers *followers, uint64_t ticket)
{
    struct sw_pending_job *job = job_with(followers, ticket);
    struct sw_follower *follower = job ? job->follower : NULL;
    if (!follower)
        return;
    job->follower = NULL;
    send_job(followers, follower, &(struct sw_profile_job){.ticket = ticket, .withdrawn = true});
}

static void hand_over(struct sw_followers *followers, struct sw_follower *follower)
{
    const struct sw_reply_header *header = &follower->header;
    struct sw_pending_job *job = job_with(followers, header->ticket);
    if (header->is_leaving)
        follower->ring = 0;
    if (job && job->follower == follower) {
        job->follower = NULL;
        bool made = header->status == SW_HTTP_OK;
        enum sw_http_status refusal =
            header->status == SW_HTTP_NOT_FOUND ? SW_HTTP_NOT_FOUND : SW_HTTP_UNAVAILABLE;
        followers->deliver(followers->context, header->ticket,
                           made ? (struct sw_reply){SW_HTTP_OK, SW_TYPE_PROFILE, follower->body, header->size}
                                : (struct sw_reply){refusal, SW_TYPE_TEXT, follower->body, header->size});
    } else {
        free(follower->body);
    }
    follower->body = NULL;
    follower->received = 0;
}

/* False if the follower has ended, or breaks the protocol. */
static bool receive(struct sw_followers *followers, struct sw_follower *follower)
{
    const size_t head = sizeof follower->header;
    size_t at = follower->received;
    ssize_t got = at < head ? recv(follower->channel, (char *)&follower->header + at, head - at, MSG_DONTWAIT)
                            : recv(follower->channel, follower->body + (at - head),
                                   head + follower->header.size - at, MSG_DONTWAIT);
    if (got <= 0)
        return got < 0 && errno == EAGAIN;
    follower->received += (size_t)got;
    if (follower->received == head) {
        if (follower->header.size > SW_MAX_PROFILE_SIZE)
            return false;
        follower->body = sw_alloc(follower->header.size, 1);
    }
    if (follower->received == head + follower->header.size)
        hand_over(followers, follower);
    return true;
}

void sw_followers_describe(const struct sw_followers *followers, struct pollfd out[SW_MAX_FOLLOWERS])
{
    for (size_t i = 0; i < SW_MAX_FOLLOWERS; i++)
        out[i] =
            (struct pollfd){.fd = followers->all[i].pid ? followers->all[i].channel : -1, .events = POLLIN};
}

void sw_followers_work(struct sw_followers *followers, const struct pollfd ready[SW_MAX_FOLLOWERS])
{
    EACH_FOLLOWER(follower, followers)
    if (follower->pid && ready[follower - followers->all].revents && !receive(followers, follower))
        end_follower(followers, follower, "the reader of the recording has ended");
    int64_t now_ms = sw_now_ms();
    EACH_JOB(job, followers)
    if (job->follower && now_ms > job->deadline_ms)
        end_follower(followers, job->follower, "reading the recording and its symbols took too long");
    reap(followers);
}

void sw_followers_prune(struct sw_followers *followers, const struct sw_fleet *fleet)
{
    int64_t now_ms = sw_now_ms();
    EACH_FOLLOWER(follower, followers)
    {
        if (!follower->pid || first_job_of(followers, follower))
            continue;
        bool lives = false;
        SW_EACH(member, &fleet->members)
            lives |= (*member)->file.st_ino == follower->ring;
        if (!lives || now_ms - follower->used_ms > MAX_IDLE_MS)
            end_follower(followers, follower, "");
    }
}

void sw_followers_end(struct sw_followers *followers)
{
    EACH_FOLLOWER(follower, followers)
    if (follower->pid)
        end_follower(followers, follower, "the server is stopping");
    for (int64_t began_ms = sw_now_ms(); !reap(followers) && sw_now_ms() - began_ms < MAX_REAP_MS;)
        usleep(1000);
}
