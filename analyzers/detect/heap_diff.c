#include "analyzers/detect/heap_diff.h"

#include <math.h>

/* An error is this many standard deviations of the sampling noise, which chance passes once in twenty. */
#define DEVIATIONS 2.0
/* An interval with less than this part of the mean gain is a pause, as when warm-up tails off. */
#define MIN_STEP 0.1

void sw_heap_level_add(struct sw_heap_level *sum, const struct sw_heap_level *level)
{
    sum->bytes += level->bytes;
    sum->blocks += level->blocks;
    sum->variance += level->variance;
    sum->new_variance += level->new_variance;
}

/* Blocks alive in both snapshots cancel, so only those that came or went add to the error. */
static double interval_variance(const struct sw_heap_level *earlier, const struct sw_heap_level *later)
{
    double survivors = later->variance - later->new_variance;
    double gone = earlier->variance - survivors;
    return later->new_variance + (gone > 0 ? gone : 0);
}

static double error_of(double variance)
{
    return variance > 0 ? DEVIATIONS * sqrt(variance) : 0;
}

struct sw_heap_gain sw_heap_diff(const struct sw_heap_level *levels, size_t count)
{
    if (count < 2)
        return (struct sw_heap_gain){.trend = SW_TREND_LEVEL};
    const struct sw_heap_level *last = &levels[count - 1];
    struct sw_heap_gain gain = {.bytes = last->bytes - levels->bytes,
                                .blocks = last->blocks - levels->blocks,
                                .every_interval = true};
    double variance = 0;
    bool erratic = false;
    bool steady = true;
    for (size_t i = 1; i < count; i++) {
        double step = levels[i].bytes - levels[i - 1].bytes;
        double step_variance = interval_variance(&levels[i - 1], &levels[i]);
        variance += step_variance;
        gain.every_interval &= step > 0;
        steady &= step > MIN_STEP * gain.bytes / (double)(count - 1);
        erratic |= step < -error_of(step_variance) || levels[i].bytes == 0;
    }
    /* The sum counts blocks that lived only in the middle; taking the ends as independent counts survivors.
     * Both overstate the variance, so the smaller is the better. */
    double ends = levels->variance + last->variance;
    gain.error = error_of(ends < variance ? ends : variance);

    if (gain.bytes < -gain.error)
        gain.trend = SW_TREND_SHRANK;
    else if (!(gain.bytes > gain.error))
        gain.trend = SW_TREND_LEVEL;
    else if (steady)
        gain.trend = SW_TREND_GROWING;
    else
        gain.trend = erratic ? SW_TREND_ERRATIC : SW_TREND_STEPPED;
    return gain;
}
