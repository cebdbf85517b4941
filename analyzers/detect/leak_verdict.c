#include "analyzers/detect/leak_verdict.h"

#include <stdbool.h>

#define SIGMAS 3.5
/* Each interval must grow at this share of the mean rate, or it was warm-up coming to an end. */
#define LEAST_SHARE 0.25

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

static struct sw_heap_row sum_of(const struct sw_leak_snapshot *snapshot)
{
    struct sw_heap_row sum = {0};
    for (size_t i = 0; i < snapshot->count; i++) {
        sum.bytes += snapshot->rows[i].bytes;
        sum.variance += snapshot->rows[i].variance;
        sum.new_variance += snapshot->rows[i].new_variance;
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

/* Of one stack, or with `all` of the whole heap. */
static struct gain gain_in(const struct sw_leak_snapshot *later, bool all, uint32_t stack)
{
    if (!all)
        return gain_between(row_of(later - 1, stack), row_of(later, stack));
    struct sw_heap_row before = sum_of(later - 1), after = sum_of(later);
    return gain_between(&before, &after);
}

static bool beyond_error(struct gain gain, double sigmas)
{
    return gain.bytes > 0 && gain.bytes * gain.bytes > sigmas * sigmas * gain.variance;
}

static enum sw_leak_verdict judge(const struct sw_leak_snapshot *snapshots, size_t count, bool all,
                                  uint32_t stack, struct gain *total)
{
    *total = (struct gain){0, 0};
    for (size_t i = 1; i < count; i++) {
        struct gain gain = gain_in(&snapshots[i], all, stack);
        total->bytes += gain.bytes;
        total->variance += gain.variance;
    }
    if (total->bytes <= 0)
        return SW_LEAK_STOPPED;
    double rate = total->bytes / (double)(snapshots[count - 1].time_ns - snapshots[0].time_ns);
    for (size_t i = 1; i < count; i++) {
        struct gain gain = gain_in(&snapshots[i], all, stack);
        if (gain.bytes < LEAST_SHARE * rate * (double)(snapshots[i].time_ns - snapshots[i - 1].time_ns) ||
            !beyond_error(gain, 1))
            return SW_LEAK_UNSURE;
    }
    return beyond_error(*total, SIGMAS) ? SW_LEAK_CONFIRMED : SW_LEAK_UNSURE;
}

enum sw_leak_verdict sw_judge_leak(const struct sw_leak_snapshot *snapshots, size_t count)
{
    struct gain whole, site;
    enum sw_leak_verdict verdict = judge(snapshots, count, true, 0, &whole);
    if (verdict != SW_LEAK_UNSURE)
        return verdict;
    /* Churn elsewhere can drown the total. A site that only takes over another's memory is no leak. */
    const struct sw_leak_snapshot *last = &snapshots[count - 1];
    for (size_t i = 0; i < last->count; i++)
        if (judge(snapshots, count, false, last->rows[i].stack, &site) == SW_LEAK_CONFIRMED &&
            whole.bytes >= site.bytes / 2 && site.bytes >= whole.bytes / 4)
            return SW_LEAK_CONFIRMED;
    return SW_LEAK_UNSURE;
}
