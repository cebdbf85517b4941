#include "agent/core/setup.h"

#include "agent/core/calls/open_calls.h"
#include "agent/core/glibc/assumptions.h"
#include "agent/core/glibc/direct.h"
#include "agent/core/heap/heap_sampler.h"
#include "agent/core/heap/map_calls.h"
#include "agent/core/heap/sites.h"
#include "agent/core/locks/lock_orders.h"
#include "agent/core/locks/orphans.h"
#include "agent/core/program/callback_thread.h"
#include "agent/core/program/meters.h"
#include "agent/core/program/own_captures.h"
#include "agent/core/stacks/capture.h"
#include "agent/core/stacks/stacks.h"
#include "agent/core/state/parts.h"
#include "agent/core/threads/fatal.h"
#include "agent/core/threads/joinable.h"
#include "agent/core/threads/signal_stack.h"
#include "agent/core/threads/timer.h"

static bool decide_assumptions(void)
{
    sw_assumptions_decide(sw_agent.settings.watch_glibc_internals);
    struct sw_kind_settings *kinds = sw_agent.settings.kinds;
    if (!sw_relies_on(SW_GLIBC_LOCK_FIELDS))
        kinds[SW_INCIDENT_DEADLOCK].enabled = kinds[SW_INCIDENT_LOCK_ORDER].enabled =
            kinds[SW_INCIDENT_CONTENTION].enabled = false;
    return true;
}

static bool create_tables(void)
{
    bool every_block = sw_agent.settings.alloc_sample == 0;
    return sw_stacks_create(every_block) && sw_blocks_create(every_block);
}

static void draw_first_credit(struct sw_thread *thread)
{
    sw_heap_renew_credit(thread, 0);
}

static void forbid_direct_calls(void)
{
    sw_may_call_directly = false;
}

static void mark_off(void)
{
    sw_agent.phase = SW_OFF;
}

// clang-format off
SW_CORE_PARTS static const struct sw_core_part parts[] = {
    {.create = decide_assumptions, .turn_off = forbid_direct_calls},
    /* The timer's signal needs the signal stack: the timer ends first, and is muted if there is no stack. */
    {.turn_off = sw_timers_disable, .thread_prepare = sw_timer_reset, .thread_begin = sw_timer_start,
     .thread_end = sw_timer_stop, .thread_vanished = sw_timer_stop, .thread_forked = sw_timer_forked},
    {.thread_prepare = sw_signal_stack_install, .thread_end = sw_signal_stack_remove},
    {.forked = sw_fatal_forked, .turn_off = sw_fatal_withdraw},
    /* The rows above turn off while the agent may still make system calls. */
    {.forked = sw_agent_forked, .turn_off = mark_off},
    /* Logging a thread's open calls can be what makes its name needed. */
    {.forked = sw_call_log_forked, .thread_end = sw_open_calls_leave},
    {.create = sw_queue_create, .forked = sw_queue_forked, .thread_end = sw_capture_thread_name},
    {.create = create_tables, .forked = sw_sites_forked, .thread_prepare = draw_first_credit},
    {.forked = sw_map_calls_forked},
    {.forked = sw_chains_forked, .thread_prepare = sw_locks_reset},
    {.thread_end = sw_orphans_thread_end, .thread_forked = sw_orphans_thread_forked},
    {.forked = sw_joinable_forked},
    {.forked = sw_own_captures_forked},
    {.forked = sw_meters_forked},
    {.turn_off = sw_callback_thread_dismiss, .thread_exit = sw_callback_thread_exit},
    {.create = sw_threads_create, .forked = sw_threads_forked},
};
// clang-format on

void sw_core_forked(void)
{
    SW_TELL_PARTS(forked);
}

void sw_agent_switch_off(const char *why)
{
    const struct sw_lifecycle *lifecycle = sw_agent_prepare() ? sw_lifecycle() : NULL;
    if (lifecycle) {
        lifecycle->switch_off(why);
    } else if (sw_in_vfork_child()) {
        sw_vfork_child_is_sandboxed = true;
    } else if (atomic_exchange(&sw_agent.phase, SW_OFF) == SW_ON) {
        sw_fatal_withdraw();
        sw_agent.tally->sandboxed++;
    }
}
