/* Follows one thread that is away from its event loop, to learn where it is and whether the loop still needs
 * it. Context: watcher. */
#pragma once
#include "agent/watch/inspect/unwinder.h"

enum sw_loop_stall_verdict {
    SW_LOOP_STALL_UNKNOWN,
    SW_LOOP_STALL_HARMLESS, /* it has left the loop for good, or waits for work in another call */
    SW_LOOP_STALL_CONFIRMED,
};

/* Forgets the thread before. NULL follows none. */
void sw_loop_stall_follow(struct sw_thread *thread);

/* At every look, while a thread is followed. */
enum sw_loop_stall_verdict sw_loop_stall_look(void);

/* Told of every CPU sample. */
void sw_loop_stall_sampled(uint32_t tid, const struct sw_backtrace *trace);

/* The interned stack in which the latest look found the thread blocked, or 0. */
uint32_t sw_loop_stall_blocked_in(void);

/* Writes LOOP and THREAD_STATES. */
void sw_loop_stall_write(uint32_t incident);

/* Whether any thread, followed or not, keeps its event loop waiting while it has this stack. */
bool sw_loop_is_held_up(const struct sw_thread *thread, const struct sw_backtrace *trace);
