#include "agent/core/heap/mappings.h"

#include <dlfcn.h>

#include "agent/core/base/ordered_queue.h"
#include "agent/core/base/real.h"
#include "agent/core/state/pause_queue.h"
#include "agent/core/state/thread.h"

#define SLOTS 4096U
#define WAKE_AT (SLOTS / 16)
/* The same call may already have waited for its stack, and the two must stay within a millisecond. */
#define TIMEOUT (150 * SW_MICROSECOND)

/* Static, since allocators map memory before the agent may make a system call. */
static struct slot {
    _Atomic uint64_t stamp;
    struct sw_change change;
} slots[SLOTS];
static struct sw_ordered_queue queue;
static _Atomic uint64_t losses;

/* Each range covers the lost changes whose start, in MiB, maps to its index. */
static struct lost_range {
    _Atomic uint64_t start_inverted, end;
} lost[SW_LOST_RANGES];

SW_REAL_SLOT(malloc);

uint64_t sw_changes_logged(void)
{
    return queue.claimed;
}

static bool claim(void *position)
{
    return sw_ordered_claim(&queue, SLOTS, position);
}

uint64_t sw_change_log(const struct sw_change *change)
{
    static _Atomic uint64_t no_wait_until;
    uint64_t position;
    if (!claim(&position) &&
        !(sw_self->real && sw_pause_for_room(&no_wait_until, TIMEOUT, claim, &position))) {
        struct lost_range *range = &lost[change->start / SW_MIB % SW_LOST_RANGES];
        sw_atomic_raise(&range->start_inverted, ~change->start);
        sw_atomic_raise(&range->end, change->end);
        losses++;
        sw_agent.lost_samples++;
        return position;
    }
    struct slot *slot = &slots[position % SLOTS];
    slot->change = *change;
    sw_ordered_publish(&slot->stamp, position);
    if (position % WAKE_AT == WAKE_AT - 1 && sw_in_own_process())
        sw_wake_watcher();
    return position;
}

bool sw_change_take(uint64_t end, struct sw_change *change, uint64_t *position)
{
    *position = queue.taken;
    struct slot *slot = &slots[*position % SLOTS];
    if (*position >= end || !sw_ordered_is_published(&slot->stamp, *position))
        return false;
    *change = slot->change;
    queue.taken = *position + 1;
    return true;
}

uint64_t sw_changes_lost(void)
{
    return losses;
}

bool sw_take_lost_range(size_t index, uintptr_t *start, uintptr_t *end)
{
    if (!lost[index].end)
        return false;
    *end = atomic_exchange(&lost[index].end, 0);
    *start = ~atomic_exchange(&lost[index].start_inverted, 0);
    /* A loss during the last call may have left only its end. */
    if (*start >= *end)
        *start = 0;
    return true;
}

void sw_changes_forked(void)
{
    for (uint64_t position = queue.taken; position < queue.claimed; position++) {
        struct slot *slot = &slots[position % SLOTS];
        if (!sw_ordered_is_published(&slot->stamp, position)) {
            slot->change.kind = SW_CHANGE_NONE;
            sw_ordered_publish(&slot->stamp, position);
        }
    }
}

/* Not remembered, since `allocator = mimalloc` changes the answer during start-up. */
bool sw_is_allocator_code(uintptr_t address)
{
    struct dl_find_object found;
    return sw_agent_on() && _dl_find_object(sw_real_malloc.function, &found) == 0 &&
           address >= (uintptr_t)found.dlfo_map_start && address < (uintptr_t)found.dlfo_map_end;
}
