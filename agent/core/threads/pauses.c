#include "agent/core/threads/pauses.h"

#include <string.h>

#include "agent/core/stacks/capture.h"

#define SLOTS 128U

static struct {
    _Atomic uint64_t claimed, taken;
    atomic_bool used;
    struct slot {
        _Atomic uint64_t complete; /* the position of `row`, plus one */
        struct sw_pause_row row;
    } slots[SLOTS];
    struct sum {
        _Atomic uint64_t ns, count, until_ns;
    } sums[SW_PAUSE_CAUSE_COUNT];
} pending;
static _Atomic uint64_t total_ns;

uint64_t sw_pause_begin(void)
{
    return sw_agent_on() ? sw_now() : 0;
}

/* Short pauses must leave room for long ones. */
static int64_t room_for(uint64_t length_ns)
{
    if (length_ns >= sw_agent.settings.pause_threshold)
        return SLOTS;
    return length_ns >= SW_NOTABLE_PAUSE ? SLOTS * 3 / 4 : SLOTS / 4;
}

static bool list(const struct sw_pause_row *row)
{
    for (uint64_t at = pending.claimed; (int64_t)(at - pending.taken) < room_for(row->length_ns);)
        if (atomic_compare_exchange_weak(&pending.claimed, &at, at + 1)) {
            pending.slots[at % SLOTS].row = *row;
            pending.slots[at % SLOTS].complete = at + 1;
            return true;
        }
    return false;
}

static void record(enum sw_pause_cause cause, const char *label, uint64_t start_ns, uint32_t stack)
{
    if (!start_ns || !sw_agent_on())
        return;
    uint64_t now = sw_now(), length = now - start_ns;
    struct sum *sum = &pending.sums[cause];
    /* Several threads may have stood still together. */
    uint64_t counted_until = atomic_exchange(&sum->until_ns, now);
    pending.used = true;
    struct sw_pause_row row = {start_ns, length, length, 1, cause, stack, 0, ""};
    if (label)
        memcpy(row.label, label, sizeof row.label);
    if (list(&row))
        return;
    sum->ns += now - SW_MIN(now, SW_MAX(start_ns, counted_until));
    sum->count++;
}

void sw_pause_end(enum sw_pause_cause cause, uint64_t start_ns, uint32_t stack)
{
    record(cause, NULL, start_ns, stack);
}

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
    record(cause, label, start_ns, stack);
}

uint64_t sw_pauses_total_ns(void)
{
    return total_ns;
}

void sw_pauses_raise_total(uint64_t min_ns)
{
    for (uint64_t was = total_ns; was < min_ns && !atomic_compare_exchange_weak(&total_ns, &was, min_ns);)
        continue;
}

void sw_pauses_drain(uint64_t since_ns, void (*receive)(struct sw_pause_row row))
{
    if (!pending.used)
        return;
    uint64_t end = pending.claimed;
    for (uint64_t at = pending.taken; at < end && pending.slots[at % SLOTS].complete == at + 1; at++) {
        receive(pending.slots[at % SLOTS].row);
        pending.taken = at + 1;
    }
    for (uint32_t cause = 0; cause < SW_PAUSE_CAUSE_COUNT; cause++) {
        struct sum *sum = &pending.sums[cause];
        uint32_t count = (uint32_t)atomic_exchange(&sum->count, 0);
        if (count)
            receive((struct sw_pause_row){since_ns, sw_now() - since_ns, atomic_exchange(&sum->ns, 0), count,
                                          cause, 0, 0, ""});
    }
}

void sw_pauses_forget(void)
{
    total_ns = 0;
    if (pending.used)
        memset(&pending, 0, sizeof pending);
}
