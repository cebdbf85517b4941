#include "agent/core/threads/pauses.h"

#include "agent/core/stacks/capture.h"

void sw_pause_end_at(enum sw_pause_cause cause, uint64_t start_ns, struct sw_caller caller)
{
    sw_pause_end_labelled(cause, NULL, start_ns, caller);
}

void sw_pause_end_labelled(enum sw_pause_cause cause, const char *label, uint64_t start_ns,
                           struct sw_caller caller)
{
    bool notable = start_ns && sw_agent_on() && sw_now() - start_ns >= SW_NOTABLE_PAUSE;
    struct sw_thread *self = notable ? sw_enter() : NULL;
    uint32_t stack = self ? sw_capture_stack(self, &caller) : 0;
    if (self)
        sw_leave(self);
    sw_pause_record(cause, label, start_ns, stack);
}
