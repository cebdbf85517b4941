#include "agent/core/locks/orphans.h"

#include <string.h>
#include <sys/prctl.h>

#include "agent/core/locks/locks.h"

static struct sw_orphan orphans[SW_MAX_ORPHANS];
static _Atomic uint32_t count;

static void add_orphans(const struct sw_thread *thread, const char name[SW_THREAD_NAME_SIZE], uint16_t fate)
{
    for (const struct sw_held *held = thread->held; held < thread->held + thread->held_count; held++) {
        /* The C library lets another thread run a once routine that was abandoned. */
        if (sw_held_kind(held->lock) == SW_WAIT_ONCE || sw_lock_is_handed_over(SW_HELD_ADDRESS(held->lock)))
            continue;
        struct sw_orphan *orphan = &orphans[count++ % SW_MAX_ORPHANS];
        SW_POKE(orphan->held.lock, 0);
        atomic_thread_fence(memory_order_release);
        orphan->held.caller = held->caller;
        orphan->tid = thread->tid;
        orphan->tid_before_fork = thread->tid_before_fork;
        orphan->fate = fate;
        memcpy(orphan->name, name, sizeof orphan->name);
        __atomic_store_n(&orphan->held.lock, held->lock, __ATOMIC_RELEASE);
    }
}

void sw_orphans_thread_end(struct sw_thread *thread)
{
    if (!thread->held_count || !sw_agent_on())
        return;
    char name[SW_THREAD_NAME_SIZE] = "";
    SW_SYSCALL(prctl, PR_GET_NAME, name);
    add_orphans(thread, name, SW_STATE_ENDED);
}

void sw_orphans_thread_forked(struct sw_thread *thread)
{
    static const char unnamed[SW_THREAD_NAME_SIZE];
    if (thread != sw_self)
        add_orphans(thread, thread->watch.birth == thread->birth ? thread->watch.name : unnamed,
                    SW_STATE_LOST_IN_FORK);
}

uint32_t sw_orphans_count(void)
{
    return count;
}

bool sw_orphan_at(uint32_t position, struct sw_orphan *orphan)
{
    uintptr_t lock = __atomic_load_n(&orphans[position].held.lock, __ATOMIC_ACQUIRE);
    *orphan = orphans[position];
    atomic_thread_fence(memory_order_acquire);
    return lock && SW_PEEK(orphans[position].held.lock) == lock;
}
