#include "agent/core/lock_waits.h"

void sw_lock_wait_begin(struct sw_lock_wait *wait, const void *lock, enum sw_wait_kind kind,
                        const struct sw_caller *caller)
{
    struct sw_thread *self = sw_thread_current();
    wait->self = self && sw_agent_on() ? self : NULL;
    if (!wait->self)
        return;
    wait->began_ns = sw_now();
    SW_POKE(self->wait_began_ns, wait->began_ns);
    wait->outer = sw_call_begin(self, kind, (uintptr_t)lock, *caller);
}

void sw_lock_wait_end(const struct sw_lock_wait *wait)
{
    struct sw_thread *self = wait->self;
    if (!self)
        return;
    sw_call_end(self, &wait->outer);
    SW_POKE(self->wait_began_ns, 0);
    self->totals.lock_waits++;
    if (sw_agent_on())
        self->totals.lock_wait_ns += sw_now() - wait->began_ns;
}
