#include "agent/core/program/own_pauses.h"

#include "agent/core/base/text.h"
#include "agent/core/threads/pauses.h"

/* A thread that is in a marked pause, or was. */
static _Atomic(struct sw_thread *) paused;
static _Atomic int long_pause_pid; /* which a child of fork does not have */

static uint64_t paused_since(struct sw_thread *thread)
{
    return thread && sw_thread_running(thread) ? SW_PEEK(thread->pause.began_ns) : 0;
}

void sw_own_pause_begin(const char *cause)
{
    struct sw_thread *self = sw_thread_current();
    if (!self || !sw_agent_on() || self->pause.depth++)
        return;
    sw_copy_printable(self->pause.label, sizeof self->pause.label, cause);
    self->pause.total_before_ns = sw_pauses_total_ns();
    if (!paused_since(paused))
        paused = self;
    SW_POKE(self->pause.began_ns, sw_now());
}

void sw_own_pause_end(struct sw_caller caller)
{
    struct sw_thread *self = sw_self;
    if (!self->pause.depth || --self->pause.depth || !sw_agent_on())
        return;
    uint64_t began_ns = self->pause.began_ns, length_ns = sw_now() - began_ns;
    SW_POKE(self->pause.began_ns, 0);
    /* Short pauses may reach the watcher only as a sum, which it could not tell from the pause around them.
     */
    uint64_t other_ns = paused_since(paused);
    if (other_ns && other_ns <= began_ns && length_ns < sw_agent.settings.pause_threshold)
        return;
    sw_pause_end_labelled(SW_PAUSE_PROGRAM, self->pause.label, began_ns, caller);
    if (length_ns >= sw_agent.settings.pause_threshold)
        long_pause_pid = sw_agent.pid;
    sw_pauses_raise_total(self->pause.total_before_ns + length_ns);
}

bool sw_own_pause_was_long(void)
{
    return long_pause_pid == sw_agent.pid;
}
