/* dlopen is left alone: its caller decides where it searches. */
#include "agent/core/program/callbacks.h"
#include "agent/core/stacks/queue.h"
#include "agent/core/stacks/walk.h"
#include "hooks/hook.h"

/* Stacks that were copied while the library was there are finished first, and its rules are not trusted
 * after. */
SW_HOOK(int, dlclose, (void *library))
{
    const struct sw_lifecycle *lifecycle = sw_queue_empty() && !sw_agent.perf_rings ? NULL : sw_lifecycle();
    if (lifecycle)
        lifecycle->collect();
    bool holds_callbacks = sw_callbacks_before_unload();
    sw_unloads_running++;
    sw_unloads++;
    int result = SW_NEXT(dlclose)(library);
    if (sw_agent_on())
        sw_last_unload_ns = sw_now();
    sw_unloads++;
    sw_unloads_running--;
    if (holds_callbacks)
        sw_callbacks_after_unload();
    return result;
}
