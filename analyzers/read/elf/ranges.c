#include "analyzers/read/elf/ranges.h"

/* Real tables nest a few deep. A crafted one must not make each search read all of it. */
#define MAX_STEPS_BACK 4096

void sw_ranges_add(sw_ranges *ranges, uint64_t start, uint64_t end, uint64_t value)
{
    if (start < end)
        *SW_PUSH(ranges) = (struct sw_range){.start = start, .end = end, .value = value};
}

static int by_start(const void *left, const void *right)
{
    const struct sw_range *a = left;
    const struct sw_range *b = right;
    return a->start != b->start ? SW_COMPARE(a->start, b->start) : SW_COMPARE(b->value, a->value);
}

void sw_ranges_sort(sw_ranges *ranges)
{
    SW_SORT(ranges, by_start);
    uint64_t reach = 0;
    SW_EACH(range, ranges) {
        reach = range->end > reach ? range->end : reach;
        range->reach = reach;
    }
}

static size_t count_starting_by(const sw_ranges *ranges, uint64_t address)
{
    size_t low = 0;
    size_t high = ranges->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (ranges->items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct sw_range *sw_ranges_find(const sw_ranges *ranges, uint64_t address, const struct sw_range *after)
{
    size_t at = after ? (size_t)(after - ranges->items) : count_starting_by(ranges, address);
    for (int steps = 0; at > 0 && ranges->items[at - 1].reach > address && steps < MAX_STEPS_BACK; steps++)
        if (ranges->items[--at].end > address)
            return &ranges->items[at];
    return NULL;
}
