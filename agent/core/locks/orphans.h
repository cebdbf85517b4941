/* Locks that were held by a thread when it ended, or when another thread forked. Lock-free; only the latest
 * are kept. Each may have been released or made anew since, so the lock itself must confirm it. */
#pragma once
#include "agent/core/state/thread.h"

#define SW_MAX_ORPHANS 1024U

struct sw_orphan {
    struct sw_held held;
    int tid, tid_before_fork;
    uint16_t fate; /* SW_STATE_ENDED or SW_STATE_LOST_IN_FORK */
    char name[SW_THREAD_NAME_SIZE];
};

/* Context: hook. Before the thread's state is given up. */
void sw_orphans_thread_end(struct sw_thread *thread);
void sw_orphans_thread_forked(struct sw_thread *thread);

/* Context: watcher. How many orphaned locks there have ever been, and a copy of one of the last
 * SW_MAX_ORPHANS. */
uint32_t sw_orphans_count(void);
bool sw_orphan_at(uint32_t position, struct sw_orphan *orphan);
