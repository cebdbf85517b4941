/* Follows the thread of a heartbeat that is getting late, to learn where it is. Context: watcher. */
#pragma once
#include "agent/watch/inspect/unwinder.h"

#define SW_MOST_BLOCKED_PLACES 8

struct sw_holdup {
    struct sw_thread *thread; /* NULL while it follows none */
    int tid;
    bool hurried;
    uint32_t looks, samples;
    struct sw_blocked_place {
        uint32_t stack, looks;
        enum sw_wait_kind wait_kind;
    } places[SW_MOST_BLOCKED_PLACES];
};

void sw_holdup_begin(struct sw_holdup *holdup, struct sw_thread *thread);
void sw_holdup_end(struct sw_holdup *holdup);

/* At even gaps. Returns whether any stack of the thread has been seen. */
bool sw_holdup_look(struct sw_holdup *holdup);

/* Writes HEARTBEAT. The CPU samples are in the recording anyway. */
void sw_holdup_write(const struct sw_holdup *holdup, uint32_t incident, const struct sw_heartbeat_head *head,
                     uint64_t silent_ns);

/* Whether the stack is in exit, which runs the program's handlers and destructors. */
bool sw_is_in_exit(const struct sw_trace *trace);
bool sw_any_thread_is_blocked_in_exit(void);
