/* Follows the thread of a heartbeat that is getting late, to learn where it is. Context: watcher. */
#pragma once
#include "agent/watch/inspect/unwinder.h"

#define SW_MAX_BLOCKED_PLACES 8

struct sw_late_heartbeat {
    struct sw_thread *thread; /* NULL while it follows none */
    int tid;
    struct sw_late_heartbeat *next; /* in the list of all that follow a thread */
    bool sped_up;
    uint32_t looks, samples;
    struct sw_blocked_place {
        uint32_t stack, looks;
        enum sw_wait_kind wait_kind;
    } places[SW_MAX_BLOCKED_PLACES];
};

/* A thread was seen in exit while one was followed. No beat is expected from then on. */
extern bool sw_program_is_exiting;

/* For a new process. */
void sw_late_heartbeats_reset(void);

/* Told of every CPU sample. */
void sw_late_heartbeats_sampled(uint32_t tid, const struct sw_backtrace *stack);

/* The struct must not move between these two calls. An end without a beginning does nothing. */
void sw_late_heartbeat_begin(struct sw_late_heartbeat *late, struct sw_thread *thread);
void sw_late_heartbeat_end(struct sw_late_heartbeat *late);

/* To be called at even gaps. Returns whether any stack of the thread has been seen. */
bool sw_late_heartbeat_look(struct sw_late_heartbeat *late);

/* Writes HEARTBEAT. The CPU samples are in the recording anyway. */
void sw_late_heartbeat_write(const struct sw_late_heartbeat *late, uint32_t incident,
                             const struct sw_heartbeat_head *head, uint64_t silent_ns);

bool sw_any_thread_is_blocked_in_exit(void);
