/* Finds the I/O calls that last, hooked or not, and follows them to their end. Context: watcher. */
#pragma once
#include "agent/core/state/thread.h"

/* What stuck_writes.c knows of a blocked write. */
struct sw_write_progress {
    uint64_t cpu_ns, moved_ns, checked_ns, parent_switches;
};

struct sw_slow_call {
    struct sw_thread *thread; /* NULL for none */
    uint64_t tag;             /* 0 if it passed no hook */
    uint64_t cpu_ns;          /* of the thread, for such a call */
    uint64_t began_ns, seen_ns, stopped_ns;
    uint32_t stack; /* interned */
    bool ended;
    bool waits_for_reader; /* it writes to a pipe, terminal or socket */
    bool holds_up_others;  /* an event loop, or a thread that wants one of its locks */
    bool is_to_device;     /* such as a terminal, whose user may hold the output back for any time */
    struct sw_write_progress progress;
    struct sw_thread_state_row state;
    struct sw_io_call_head head;
};

/* Whether the thread is in a call, not returned before, that has lasted `min_ns` and is no wait for input.
 * Each look that costs system calls takes from an allowance, the first for hooked calls and the second for
 * the rest; with none left the answer is false. */
bool sw_slow_call_find(struct sw_thread *thread, uint64_t now, uint64_t min_ns, int allowance[2],
                       struct sw_slow_call *call);

/* Updates `seen_ns`, `ended`, `holds_up_others` and SW_IO_UNREAD. */
void sw_slow_call_follow(struct sw_slow_call *call, uint64_t now);

/* SW_WAIT_READ or SW_WAIT_WRITE, with the descriptor, if the thread is blocked in such a call; or else
 * SW_WAIT_NONE. */
enum sw_wait_kind sw_blocked_transfer(int tid, int *fd);
