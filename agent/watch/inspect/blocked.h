/* Where a thread is blocked, as the kernel reports it. Nothing here signals the thread, and calls that pass
 * no hook are seen too. Context: watcher or tool. */
#pragma once
#include "agent/core/state/thread.h"
#include "agent/watch/inspect/unwinder.h"

#define SW_NOT_A_CALL (-1) /* it is blocked in a page fault, or stopped */

struct sw_blocked {
    long call; /* a system call's number */
    uint64_t arguments[6];
    uintptr_t sp, pc;
};

enum sw_activity {
    SW_RUNNING, /* or waiting for a CPU */
    SW_BLOCKED,
    SW_UNSEEN, /* the kernel hides this once a process has changed its user; only hooked calls are known then
                */
};

/* Costs about 10 microseconds. Fills in `blocked` only for SW_BLOCKED. */
enum sw_activity sw_thread_activity(int tid, struct sw_blocked *blocked);

/* The stack of a thread that is blocked, or in a hooked call. False if it is neither, or moved on meanwhile:
 * the stack of a running thread must come from CPU samples. */
bool sw_blocked_trace(struct sw_thread *thread, struct sw_backtrace *trace);
/* The same, where `thread` is NULL if the agent has not seen it. */
bool sw_blocked_trace_of(int tid, struct sw_thread *thread, struct sw_backtrace *trace);
