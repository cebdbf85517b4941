/* The server's side of the followers: a child process for each watched process whose profiles are asked for.
 * It keeps its place in the recording and its symbols between scrapes, and takes their memory with it when it
 * ends. Nothing here waits for one. Context: tool, in a process with one thread. */
#pragma once
#include <poll.h>

#include "injector/serve/fleet.h"
#include "injector/serve/job.h"
#include "injector/serve/reply.h"

#define SW_MAX_FOLLOWERS 128U

/* Set the first three and zero the rest to begin. */
struct sw_followers {
    /* Gets the one reply to each job that was submitted and not withdrawn. */
    void (*deliver)(void *context, uint64_t ticket, struct sw_reply reply);
    void (*in_child)(void *context);
    void *context;
    struct sw_follower {
        pid_t pid; /* 0 for a free place */
        int channel;
        ino_t ring;
        int64_t used_ms;
        struct sw_reply_header header;
        size_t received; /* of the header and its body */
        char *body;
    } all[SW_MAX_FOLLOWERS];
    struct sw_pending_job {
        struct sw_follower *follower; /* NULL for a free place */
        uint64_t ticket;
        int64_t deadline_ms;
    } jobs[SW_MAX_JOBS];
};

/* Returns a refusal, or a reply with a status of 0 if the job has been submitted. */
struct sw_reply sw_followers_submit(struct sw_followers *followers, const struct sw_member *member,
                                    const struct sw_profile_job *job);
void sw_followers_withdraw(struct sw_followers *followers, uint64_t ticket);

/* Poll these, and then pass them to sw_followers_work. */
void sw_followers_describe(const struct sw_followers *followers, struct pollfd out[SW_MAX_FOLLOWERS]);
void sw_followers_work(struct sw_followers *followers, const struct pollfd ready[SW_MAX_FOLLOWERS]);

/* Ends each idle follower whose process has ended or has not been asked about for long. */
void sw_followers_prune(struct sw_followers *followers, const struct sw_fleet *fleet);
void sw_followers_end(struct sw_followers *followers);
