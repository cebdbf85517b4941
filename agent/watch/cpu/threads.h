/* The watcher's view of the program's threads: their comings, goings and names. Context: watcher. */
#pragma once
#include "agent/core/stacks/queue.h"
#include "agent/core/state/thread.h"

/* Records those that have begun or ended, and returns how many run. */
uint32_t sw_threads_notice(void);

/* At every look. */
void sw_threads_look(uint64_t now);

/* Whether the thread runs, and thread->watch is about it. */
SW_INLINE bool sw_thread_known(struct sw_thread *thread)
{
    return sw_thread_running(thread) && thread->watch.birth == thread->birth;
}

/* Reads its name again. */
void sw_thread_refresh_name(struct sw_thread *thread);

void sw_thread_left_name(const struct sw_message *message);

/* The head of a row about this thread. */
struct sw_thread_state_row sw_thread_state(struct sw_thread *thread);
