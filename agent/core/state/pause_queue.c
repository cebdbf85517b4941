#include "agent/core/state/pause_queue.h"

#include <string.h>

#include "agent/core/base/ordered_queue.h"
#include "agent/core/state/agent.h"

#define SLOTS 128U
#define TIMEOUT_WHEN_EXACT (2 * SW_SECOND)

static struct {
    struct sw_ordered_queue queue;
    atomic_bool used;
    struct slot {
        _Atomic uint64_t stamp;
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
static uint32_t room_for(uint64_t length_ns)
{
    if (length_ns >= sw_agent.settings.pause_threshold)
        return SLOTS;
    return length_ns >= SW_NOTABLE_PAUSE ? SLOTS * 3 / 4 : SLOTS / 4;
}

static bool enqueue(const struct sw_pause_row *row)
{
    uint64_t at;
    if (!sw_ordered_claim(&pending.queue, room_for(row->length_ns), &at))
        return false;
    pending.slots[at % SLOTS].row = *row;
    sw_ordered_publish(&pending.slots[at % SLOTS].stamp, at);
    return true;
}

void sw_pause_record(enum sw_pause_cause cause, const char *label, uint64_t start_ns, uint32_t stack)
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
    if (enqueue(&row))
        return;
    sum->ns += now - SW_MIN(now, SW_MAX(start_ns, counted_until));
    sum->count++;
}

void sw_pause_end(enum sw_pause_cause cause, uint64_t start_ns, uint32_t stack)
{
    sw_pause_record(cause, NULL, start_ns, stack);
}

bool sw_pause_for_room(_Atomic uint64_t *no_wait_until, uint64_t timeout_ns, bool (*claim)(void *context),
                       void *context)
{
    uint64_t began = sw_now(), timeout = sw_agent.settings.alloc_sample ? timeout_ns : TIMEOUT_WHEN_EXACT;
    if (began < *no_wait_until || !sw_lifecycle())
        return claim(context);
    bool claimed = false;
    while (sw_agent_on() && !(claimed = claim(context)) && sw_now() < began + timeout) {
        sw_wake_watcher();
        sw_nap(50 * SW_MICROSECOND);
    }
    sw_pause_end(SW_PAUSE_AGENT, began, 0);
    if (!claimed && sw_agent_on())
        *no_wait_until = sw_now() + 100 * timeout;
    return claimed;
}

uint64_t sw_pauses_total_ns(void)
{
    return total_ns;
}

void sw_pauses_raise_total(uint64_t min_ns)
{
    sw_atomic_raise(&total_ns, min_ns);
}

void sw_pauses_drain(uint64_t since_ns, void (*receive)(struct sw_pause_row row))
{
    if (!pending.used)
        return;
    uint64_t end = pending.queue.claimed;
    for (uint64_t at = pending.queue.taken;
         at < end && sw_ordered_is_published(&pending.slots[at % SLOTS].stamp, at); at++) {
        receive(pending.slots[at % SLOTS].row);
        pending.queue.taken = at + 1;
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
