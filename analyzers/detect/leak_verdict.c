#include "analyzers/detect/leak_verdict.h"

/* The test is repeated for weeks, so a pass by chance must be very unlikely. */
#define SIGMAS 4.5
/* Each interval must grow at this share of the mean rate, or it was warm-up coming to an end. */
#define MIN_SHARE 0.25

struct gain {
    double bytes, variance;
};

static const struct sw_heap_row *row_of(const struct sw_leak_snapshot *snapshot, uint32_t stack)
{
    static const struct sw_heap_row absent;
    size_t low = 0, high = snapshot->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (snapshot->rows[middle].stack < stack)
            low = middle + 1;
        else
            high = middle;
    }
    return low < snapshot->count && snapshot->rows[low].stack == stack ? &snapshot->rows[low] : &absent;
}

/* The sites that held less than `below` in the first snapshot, or if that is 0, just one. */
struct group {
    uint64_t below;
    uint32_t stack;
};

static struct sw_heap_row sum_of(const struct sw_leak_snapshot *snapshots, size_t which, struct group group)
{
    const struct sw_leak_snapshot *snapshot = &snapshots[which];
    if (!group.below)
        return *row_of(snapshot, group.stack);
    struct sw_heap_row sum = {0};
    for (size_t i = 0; i < snapshot->count; i++) {
        const struct sw_heap_row *row = &snapshot->rows[i];
        if (row_of(snapshots, row->stack)->bytes >= group.below)
            continue;
        sum.bytes += row->bytes;
        sum.variance += row->variance;
        sum.new_variance += row->new_variance;
    }
    return sum;
}

/* Blocks that are alive in both snapshots cancel, and add no error. */
static struct gain gain_between(const struct sw_heap_row *before, const struct sw_heap_row *after)
{
    double freed = before->variance - (after->variance - after->new_variance);
    return (struct gain){(double)after->bytes - (double)before->bytes,
                         after->new_variance + (freed > 0 ? freed : 0)};
}

static bool beyond_error(struct gain gain, double sigmas)
{
    return gain.bytes > 0 && gain.bytes * gain.bytes > sigmas * sigmas * gain.variance;
}

static struct gain gain_in(const struct sw_leak_snapshot *snapshots, size_t later, struct group group)
{
    struct sw_heap_row before = sum_of(snapshots, later - 1, group), after = sum_of(snapshots, later, group);
    return gain_between(&before, &after);
}

static bool grows(const struct sw_leak_snapshot *snapshots, size_t count, struct group group,
                  struct gain *total)
{
    *total = (struct gain){0, 0};
    for (size_t i = 1; i < count; i++) {
        struct gain gain = gain_in(snapshots, i, group);
        total->bytes += gain.bytes;
        total->variance += gain.variance;
    }
    if (!beyond_error(*total, SIGMAS))
        return false;
    double rate = total->bytes / (double)(snapshots[count - 1].time_ns - snapshots[0].time_ns);
    for (size_t i = 1; i < count; i++) {
        struct gain gain = gain_in(snapshots, i, group);
        if (gain.bytes < MIN_SHARE * rate * (double)(snapshots[i].time_ns - snapshots[i - 1].time_ns) ||
            !beyond_error(gain, 1))
            return false;
    }
    return true;
}

/* Churn elsewhere can hide a leak in the total, so parts are tested too. A part that only takes over
 * another's memory is no leak, and a small part does not explain a large gain. */
static bool explains(struct gain part, struct gain whole)
{
    return !beyond_error((struct gain){part.bytes / 2 - whole.bytes, whole.variance}, 2) &&
           !beyond_error((struct gain){whole.bytes - 4 * part.bytes, whole.variance}, 2);
}

bool sw_leak_confirmed(const struct sw_leak_snapshot *snapshots, size_t count)
{
    struct group all = {.below = UINT64_MAX}, small = {.below = sum_of(snapshots, 0, all).bytes / 8 + 1};
    struct gain whole, part;
    if (grows(snapshots, count, all, &whole) ||
        (grows(snapshots, count, small, &part) && explains(part, whole)))
        return true;
    const struct sw_leak_snapshot *last = &snapshots[count - 1];
    for (size_t i = 0; i < last->count; i++)
        if (grows(snapshots, count, (struct group){.stack = last->rows[i].stack}, &part) &&
            explains(part, whole))
            return true;
    return false;
}

bool sw_leak_outgrown(const struct sw_leak_snapshot *first, const struct sw_leak_snapshot *last, double least)
{
    for (const struct sw_heap_row *after = last->rows; after < last->rows + last->count; after++) {
        const struct sw_heap_row *before = row_of(first, after->stack);
        if (before->usual_size && after->usual_size >= before->usual_size + before->usual_size / 4 &&
            gain_between(before, after).bytes >= least && beyond_error(gain_between(before, after), SIGMAS))
            return true;
    }
    return false;
}
