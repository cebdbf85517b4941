#include "agent/watch/heap/address_map.h"

#include <string.h>

#include "agent/core/base/pages.h"
#include "agent/core/heap/blocks.h"
#include "agent/core/stacks/stacks.h"
#include "agent/core/state/agent.h"
#include "agent/watch/cpu/messages.h"
#include "agent/watch/record/feature.h"

#define MAX_MAPPINGS 65536U
/* With this many mappings, neighbours from one stack share an entry. */
#define MANY_MAPPINGS 4096U
#define OWNER (SW_MAPPING_AGENTS | SW_MAPPING_ALLOCATORS)

struct sw_address_map sw_address_map;
static struct sw_address_map *const map = &sw_address_map;
static atomic_bool updating;
/* Mappings in the middle of mremap, with the position of their LEAVE. */
static struct sw_mapping leaving[64];
static struct {
    struct range {
        uintptr_t start, end;
    } ranges[SW_LOST_RANGES];
    uint64_t losses; /* that these cover */
    bool any;
} doubted;

size_t sw_address_map_below(uintptr_t address)
{
    size_t low = 0, high = map->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (map->items[middle].start >= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool make_room(void)
{
    if (map->count < map->capacity)
        return true;
    size_t capacity = SW_MAX(2 * map->capacity, (size_t)64);
    struct sw_mapping *items = capacity <= MAX_MAPPINGS ? sw_pages_map(capacity * sizeof *items) : NULL;
    if (!items) {
        sw_agent.lost_samples++;
        return false;
    }
    if (map->items) {
        memcpy(items, map->items, map->count * sizeof *items);
        sw_pages_unmap(map->items, map->capacity * sizeof *items);
    }
    map->items = items;
    map->capacity = capacity;
    return true;
}

static void insert(size_t at, const struct sw_mapping *mapping)
{
    if (!make_room())
        return;
    memmove(&map->items[at + 1], &map->items[at], (map->count++ - at) * sizeof *mapping);
    map->items[at] = *mapping;
}

/* Afterwards no mapping straddles `address`. Without room, the upper part is forgotten. */
static void split_at(uintptr_t address)
{
    size_t at = sw_address_map_below(address);
    if (at == map->count || map->items[at].end <= address)
        return;
    struct sw_mapping *lower = &map->items[at], upper = *lower;
    upper.start = address;
    upper.resident = (uint64_t)((double)lower->resident * (double)(upper.end - address) /
                                (double)(upper.end - lower->start));
    lower->end = address;
    lower->resident -= SW_MIN(upper.resident, lower->resident);
    lower->weighings = upper.weighings = 0;
    insert(at, &upper);
}

/* Makes the range a run of whole mappings, and returns the first and the one after the last. */
static size_t isolate(uintptr_t start, uintptr_t end, size_t *after)
{
    split_at(start);
    split_at(end);
    *after = sw_address_map_below(start);
    return sw_address_map_below(end);
}

static void release(uintptr_t start, uintptr_t end, uint64_t since)
{
    size_t after, kept = isolate(start, end, &after);
    for (size_t i = kept; i < after; i++)
        if (map->items[i].position >= since)
            map->items[kept++] = map->items[i];
    if (kept == after)
        return;
    memmove(&map->items[kept], &map->items[after], (map->count - after) * sizeof *map->items);
    map->count -= after - kept;
}

/* The neighbour keeps its position, so a release that is still on its way may take the new part too. */
static bool join(struct sw_mapping *neighbour, const struct sw_mapping *mapping)
{
    if (neighbour->stack != mapping->stack || neighbour->flags != mapping->flags ||
        (neighbour->start != mapping->end && neighbour->end != mapping->start))
        return false;
    neighbour->start = SW_MIN(neighbour->start, mapping->start);
    neighbour->end = SW_MAX(neighbour->end, mapping->end);
    neighbour->resident += mapping->resident;
    neighbour->weighings = 0;
    return true;
}

static void add(const struct sw_mapping *mapping)
{
    release(mapping->start, mapping->end, UINT64_MAX);
    size_t at = sw_address_map_below(mapping->start);
    if (map->count < MANY_MAPPINGS || !((at > 0 && join(&map->items[at - 1], mapping)) ||
                                        (at < map->count && join(&map->items[at], mapping))))
        insert(at, mapping);
}

/* Memory that is committed belongs to the stack that commits it, and to whoever reserved it. */
static void protect(const struct sw_mapping *range)
{
    size_t after;
    bool reserves = range->flags & SW_MAPPING_RESERVED;
    for (size_t i = isolate(range->start, range->end, &after); i < after; i++) {
        struct sw_mapping *mapping = &map->items[i];
        if (reserves == !!(mapping->flags & SW_MAPPING_RESERVED))
            continue;
        mapping->flags ^= SW_MAPPING_RESERVED;
        mapping->stack = range->stack;
        mapping->was_reserved = true;
        mapping->caller = range->caller;
        mapping->born = range->born;
        mapping->size = mapping->end - mapping->start;
        mapping->resident = mapping->weighings = 0;
    }
}

static void leave(const struct sw_mapping *range)
{
    size_t at = sw_address_map_below(range->end);
    if (at == map->count || map->items[at].end <= range->start)
        return;
    struct sw_mapping *left = &leaving[range->position % SW_COUNT_OF(leaving)];
    *left = map->items[at];
    left->position = range->position;
}

/* A mapping that was not in the map, such as a file's, only removes what it lands on. */
static void arrive(struct sw_mapping *mapping, uint64_t since)
{
    const struct sw_mapping *left = &leaving[since % SW_COUNT_OF(leaving)];
    if (!left->end || left->position != since) {
        release(mapping->start, mapping->end, UINT64_MAX);
        return;
    }
    mapping->flags = left->flags;
    mapping->resident = SW_MIN(left->resident, mapping->size);
    add(mapping);
}

static bool is_reserved(uintptr_t address)
{
    size_t at = sw_address_map_below(address + 1);
    return at < map->count && map->items[at].end > address && map->items[at].flags & SW_MAPPING_RESERVED;
}

static void apply(const struct sw_change *change, uint64_t position, uint32_t now_tick)
{
    struct sw_mapping mapping = {.start = change->start,
                                 .end = change->end,
                                 .caller = change->caller,
                                 .position = position,
                                 .size = change->end - change->start,
                                 .stack = sw_stack_settled(change->stack),
                                 .born = change->tick ? change->tick : now_tick,
                                 .flags = change->flags};
    if (sw_is_allocator_code(change->caller))
        mapping.flags = (uint8_t)((mapping.flags & ~OWNER) | SW_MAPPING_ALLOCATORS);
    switch ((enum sw_change_kind)change->kind) {
    case SW_CHANGE_MAP:
        mapping.was_reserved = is_reserved(mapping.start);
        add(&mapping);
        break;
    case SW_CHANGE_RELEASE:
        release(change->start, change->end, change->since);
        break;
    case SW_CHANGE_PROTECT:
        protect(&mapping);
        break;
    case SW_CHANGE_LEAVE:
        leave(&mapping);
        break;
    case SW_CHANGE_ARRIVE:
        arrive(&mapping, change->since);
        break;
    case SW_CHANGE_NONE:
        break;
    }
}

static void take_lost_ranges(void)
{
    uintptr_t start, end;
    for (size_t i = 0; i < SW_LOST_RANGES; i++)
        if (sw_take_lost_range(i, &start, &end)) {
            struct range *range = &doubted.ranges[i];
            *range =
                (struct range){range->end ? SW_MIN(range->start, start) : start, SW_MAX(range->end, end)};
            doubted.any = true;
        }
}

/* A range whose changes were lost must not be blamed. It stays in doubt until every change that was logged
 * before the loss has been applied, or one of those would bring back a mapping whose release was lost. */
static void forget_doubted(bool caught_up)
{
    for (size_t i = 0; i < SW_LOST_RANGES; i++) {
        struct range *range = &doubted.ranges[i];
        if (range->end)
            release(range->start, range->end, UINT64_MAX);
        if (caught_up)
            range->end = 0;
    }
    doubted.any = !caught_up;
}

void sw_address_map_update(void)
{
    uint64_t lost = sw_changes_lost(), position;
    if (sw_changes_logged() == map->changes && lost == doubted.losses)
        return;
    updating = true;
    if (lost != doubted.losses)
        take_lost_ranges();
    updating = false;
    doubted.losses = lost;
    uint64_t end = sw_changes_logged();
    /* The stacks of these changes were sent before them. */
    sw_messages_collect();
    uint32_t now_tick = (uint32_t)(sw_now() / SW_BLOCK_TICK_NS);
    updating = true;
    for (struct sw_change change; sw_change_take(end, &change, &position); map->changes = position + 1)
        apply(&change, position, now_tick);
    if (doubted.any)
        forget_doubted(map->changes == end);
    updating = false;
}

/* A map that the parent's watcher was changing is abandoned. */
static void forked(void)
{
    sw_changes_forked();
    if (atomic_exchange(&updating, false))
        *map = (struct sw_address_map){0};
}

const struct sw_feature sw_feature_address_map = {.fork = forked};
