#include "agent/watch/heap/residency.h"

#include "agent/watch/process/proc.h"

#define WINDOW_PAGES 4096U
#define WINDOW (WINDOW_PAGES * SW_PAGE_SIZE)
#define CALL_EFFORT 1024
/* Only this much of a mapping is measured, or one huge mapping would use up every turn. */
#define MAX_WEIGHED ((uint64_t)64 << 30)
/* A new mapping fills over a while, so it is weighed out of turn this often. */
#define EARLY_WEIGHINGS 2

/* The kernel's latest answer, which often covers the next mappings too. */
static struct {
    uintptr_t start, end;
    uint8_t present[WINDOW_PAGES];
} window;

/* The turn goes down through the address space, and may stop inside a mapping. */
static struct {
    uintptr_t below;                  /* 0 between turns */
    uintptr_t mapping_end;            /* of the mapping in which the turn stopped */
    uint64_t found;                   /* in that mapping, so far */
    uint64_t resident_bytes, changes; /* when the turn began */
} turn;

static bool ask_kernel(uintptr_t start, uintptr_t end, sw_effort *effort)
{
    *effort -= CALL_EFFORT + (sw_effort)((end - start) / SW_PAGE_SIZE);
    bool mapped = sw_pages_present(start, (end - start) / SW_PAGE_SIZE, window.present);
    window.start = start;
    window.end = mapped ? end : start;
    return mapped;
}

/* Goes down from *end, and leaves it where the effort ran out. It may look ahead as far as `floor`. */
static uint64_t weigh_down(uintptr_t floor, uintptr_t start, uintptr_t *end, sw_effort *effort)
{
    uint64_t pages = 0;
    while (*end > start) {
        uintptr_t from = *end - SW_MIN(*end - start, WINDOW), ahead = *end - SW_MIN(*end - floor, WINDOW);
        bool known = from >= window.start && *end <= window.end;
        if (!known && *effort <= 0)
            break;
        if (known || ask_kernel(ahead, *end, effort) || (ahead < from && ask_kernel(from, *end, effort)))
            for (size_t i = (from - window.start) / SW_PAGE_SIZE; i < (*end - window.start) / SW_PAGE_SIZE;
                 i++)
                pages += window.present[i] & 1U;
        *end = from;
    }
    return pages * SW_PAGE_SIZE;
}

uint64_t sw_resident_in(uintptr_t start, uintptr_t end, sw_effort *effort)
{
    window.end = window.start;
    return weigh_down(start, start, &end, effort);
}

/* Where the unbroken run of mappings below this one ends, as far as is worth looking ahead. */
static uintptr_t floor_of(const struct sw_mapping *mapping)
{
    const struct sw_mapping *last = sw_address_map.items + sw_address_map.count - 1, *lowest = mapping;
    if (mapping->start >= window.start && mapping->end <= window.end)
        return mapping->start;
    while (lowest < last && mapping->end - lowest->start < WINDOW && lowest[1].end == lowest->start &&
           sw_mapping_counts(&lowest[1]))
        lowest++;
    return lowest->start;
}

static uintptr_t weighed_end(const struct sw_mapping *mapping)
{
    return SW_MIN(mapping->end, mapping->start + MAX_WEIGHED);
}

static void weigh_new(sw_effort effort)
{
    for (size_t i = 0; i < sw_address_map.count; i++) {
        struct sw_mapping *mapping = &sw_address_map.items[i];
        uintptr_t end = weighed_end(mapping);
        if (!sw_mapping_counts(mapping) || mapping->weighings >= EARLY_WEIGHINGS ||
            (sw_effort)((end - mapping->start) / SW_PAGE_SIZE) > effort)
            continue;
        uint64_t found = weigh_down(floor_of(mapping), mapping->start, &end, &effort);
        if (end == mapping->start) {
            mapping->resident = found;
            mapping->weighings++;
        }
    }
}

static void go_on_with_turn(sw_effort *effort)
{
    for (size_t i = sw_address_map_below(turn.below); i < sw_address_map.count; i++) {
        struct sw_mapping *mapping = &sw_address_map.items[i];
        if (!sw_mapping_counts(mapping))
            continue;
        if (turn.mapping_end != mapping->end) {
            turn.mapping_end = mapping->end;
            turn.below = weighed_end(mapping);
            turn.found = 0;
        }
        turn.found += weigh_down(floor_of(mapping), mapping->start, &turn.below, effort);
        if (turn.below > mapping->start)
            return;
        mapping->resident = turn.found;
    }
    turn.below = 0;
}

uint64_t sw_weigh_mappings(uint64_t resident_bytes, sw_effort effort)
{
    sw_address_map_update();
    window.end = window.start;
    if (turn.below)
        go_on_with_turn(&effort);
    if (!turn.below && (resident_bytes != turn.resident_bytes || sw_address_map.changes != turn.changes)) {
        turn = (__typeof__(turn)){
            .below = UINTPTR_MAX, .resident_bytes = resident_bytes, .changes = sw_address_map.changes};
        go_on_with_turn(&effort);
    }
    if (turn.below)
        weigh_new(SW_EFFORT_PER_INTERVAL);
    uint64_t sum = 0;
    for (size_t i = 0; i < sw_address_map.count; i++)
        sum += sw_mapping_counts(&sw_address_map.items[i]) ? sw_address_map.items[i].resident : 0;
    /* A page that has only been read counts as present, and takes no memory. */
    return SW_MIN(sum, resident_bytes);
}
