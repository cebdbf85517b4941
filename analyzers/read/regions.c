#include "analyzers/read/regions.h"

static int compare(const void *one, const void *other)
{
    const struct sw_region_row *a = one, *b = other;
    return a->tid != b->tid ? SW_COMPARE(a->tid, b->tid) : SW_COMPARE(a->start_ns, b->start_ns);
}

void sw_regions_sort(struct sw_recording *recording)
{
    SW_SORT(&recording->regions, compare);
}

bool sw_regions_hold(const struct sw_recording *recording, const struct sw_sample_row *sample)
{
    const struct sw_region_row *rows = recording->regions.items;
    struct sw_region_row moment = {.start_ns = sample->time_ns, .tid = sample->tid};
    size_t low = 0;
    for (size_t high = recording->regions.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare(&rows[middle], &moment) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return !recording->has_regions ||
           (low && rows[low - 1].tid == sample->tid && sample->time_ns <= rows[low - 1].end_ns);
}
