#include "agent/core/program/heartbeats.h"

#include "agent/core/base/notes.h"
#include "agent/core/base/pages.h"
#include "agent/core/base/text.h"

static _Atomic(void *) table;
static _Atomic uint32_t used;

struct sw_heartbeat *sw_heartbeats(uint32_t *count)
{
    *count = used;
    return table;
}

uint64_t sw_heartbeat_create(const char *name, uint64_t deadline_ns)
{
    struct sw_heartbeat *slots = sw_pages_once(&table, SW_MAX_HEARTBEATS * sizeof *slots);
    for (uint32_t at = 0; slots && at < SW_MAX_HEARTBEATS; at++) {
        struct sw_heartbeat *slot = &slots[at];
        if (slot->taken || atomic_exchange(&slot->taken, true))
            continue;
        sw_copy_printable(slot->name, sizeof slot->name, name);
        slot->deadline_ns =
            deadline_ns ? SW_MAX(deadline_ns, SW_MIN_DEADLINE) : sw_agent.settings.stall_after;
        slot->beat_ns = 0;
        slot->id = ++slot->uses * SW_MAX_HEARTBEATS + at;
        for (uint32_t count = used; count <= at && !atomic_compare_exchange_weak(&used, &count, at + 1);)
            continue;
        /* The watcher's next look may be further off than this deadline. */
        if (slot->deadline_ns < SW_SECOND)
            sw_wake_watcher();
        return slot->id;
    }
    sw_note(SW_NOTE_FEATURE_OFF, "some heartbeats are not watched: there is room for %u at a time",
            SW_MAX_HEARTBEATS);
    return 0;
}

static struct sw_heartbeat *find(uint64_t id)
{
    struct sw_heartbeat *slots = table;
    return id && slots && slots[id % SW_MAX_HEARTBEATS].id == id ? &slots[id % SW_MAX_HEARTBEATS] : NULL;
}

void sw_heartbeat_beat(uint64_t id)
{
    struct sw_heartbeat *slot = find(id);
    struct sw_thread *self = slot && sw_agent_on() ? sw_thread_current() : NULL;
    if (!self)
        return;
    atomic_store_explicit(&slot->beat_ns, sw_now(), memory_order_relaxed);
    atomic_store_explicit(&slot->birth, self->birth, memory_order_release);
}

void sw_heartbeat_stop(uint64_t id)
{
    struct sw_heartbeat *slot = find(id);
    if (slot)
        atomic_store_explicit(&slot->beat_ns, 0, memory_order_relaxed);
}

void sw_heartbeat_destroy(uint64_t id)
{
    struct sw_heartbeat *slot = find(id);
    if (slot && atomic_compare_exchange_strong(&slot->id, &id, 0))
        slot->taken = false;
}
