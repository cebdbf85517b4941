#include "agent/core/glibc/assumptions.h"

#include <gnu/libc-version.h>
#include <pthread.h>
#include <sys/auxv.h>

#include "agent/core/base/notes.h"
#include "agent/core/glibc/layout.h"
#include "agent/core/glibc/mutex.h"

_Atomic unsigned sw_assumptions_held;
unsigned sw_running_release;

static bool forbidden;

bool sw_assumption_needed(enum sw_assumption_id id)
{
    if (sw_relies_on(id))
        return true;
    const struct sw_assumption *row = sw_assumption_at(id);
    sw_note(row->note, "%s, because the agent does not rely on glibc's %s (%s)", row->loss, row->subject,
            forbidden                                       ? "watch.glibc_internals is off"
            : sw_assumption_covers(row, sw_running_release) ? "a probe failed"
                                                            : "not known to hold in this release");
    return false;
}

void sw_assumption_refute(enum sw_assumption_id id)
{
    sw_assumptions_held &= ~(1U << id);
    sw_assumption_needed(id);
}

/* The caller may be on a coroutine's stack, so the main stack is told by what the kernel put above it. */
static bool thread_layout_holds(void)
{
    return pthread_self() == sw_thread_pointer() && sw_main_stack_top() < getauxval(AT_RANDOM);
}

void sw_assumptions_decide(bool allowed)
{
    sw_running_release = sw_glibc_release(gnu_get_libc_version());
    forbidden = !allowed;
    unsigned held = 0;
    for (enum sw_assumption_id id = 0; allowed && id < SW_ASSUMPTION_COUNT; id++)
        held |= (unsigned)sw_assumption_covers(sw_assumption_at(id), sw_running_release) << id;
    sw_assumptions_held = held;
    if (sw_assumption_needed(SW_GLIBC_LOCK_FIELDS) && !sw_lock_fields_hold())
        sw_assumption_refute(SW_GLIBC_LOCK_FIELDS);
    if (sw_assumption_needed(SW_GLIBC_THREAD_LAYOUT) && !thread_layout_holds())
        sw_assumption_refute(SW_GLIBC_THREAD_LAYOUT);
}
