/* Which rows of agent/abi/glibc.h hold in this process. None does until they have been decided. */
#pragma once
#include "agent/abi/glibc.h"
#include "agent/core/base/base.h"

extern _Atomic unsigned sw_assumptions_held; /* a bit for each */
extern unsigned sw_running_release;          /* the N of glibc 2.N */

/* Context: signal. */
SW_INLINE bool sw_relies_on(enum sw_assumption_id id)
{
    return atomic_load_explicit(&sw_assumptions_held, memory_order_relaxed) >> id & 1;
}

/* Context: hook, once. Goes by the setting, the release, and the probes that need no second thread. */
void sw_assumptions_decide(bool allowed);

/* Context: hook. For a probe that failed. */
void sw_assumption_refute(enum sw_assumption_id id);

/* Context: hook. Like sw_relies_on, for a caller that needs the row now: if it does not hold, notes the loss.
 */
bool sw_assumption_needed(enum sw_assumption_id id);
