#include "analyzers/detect/trend.h"

/* Each third of a span must have this share of its growth, or the growth was a step. */
#define MIN_SHARE (1.0 / 8)

static struct sw_trend_point back(const struct sw_trend_scale *scale, uint64_t steps)
{
    return scale->troughs[(scale->count - 1 - steps) % SW_TREND_BUCKETS];
}

void sw_trend_add(struct sw_trend *trend, uint64_t time_ns, double level)
{
    struct sw_trend_point point = {time_ns, level};
    for (struct sw_trend_scale *scale = trend->scales; scale < trend->scales + SW_TREND_SCALES; scale++) {
        scale->troughs[scale->count++ % SW_TREND_BUCKETS] = point;
        if (scale->count % 2)
            break;
        if (back(scale, 1).level <= point.level)
            point = back(scale, 1);
    }
}

/* The lowest that the level has been in the last `steps` buckets. */
static double floor_since(const struct sw_trend_scale *scale, uint64_t steps, double now)
{
    for (uint64_t i = 0; i <= steps; i++)
        if (back(scale, i).level < now)
            now = back(scale, i).level;
    return now;
}

static bool rises_over(const struct sw_trend_scale *scale, uint64_t steps, double now, double growth)
{
    double marks[4];
    for (uint64_t third = 0; third < 4; third++)
        marks[third] = floor_since(scale, (steps * (3 - third) + 1) / 3, now);
    double total = marks[3] - marks[0];
    for (int third = 0; third < 3; third++)
        if (marks[third + 1] - marks[third] < total * MIN_SHARE)
            return false;
    return total >= growth;
}

bool sw_trend_rising(const struct sw_trend *trend, double growth, uint64_t for_ns, struct sw_rise *rise)
{
    if (!trend->scales[0].count)
        return false;
    struct sw_trend_point now = back(&trend->scales[0], 0);
    for (const struct sw_trend_scale *scale = trend->scales; scale < trend->scales + SW_TREND_SCALES; scale++)
        for (uint64_t steps = 3; steps < scale->count && steps < SW_TREND_BUCKETS; steps++) {
            struct sw_trend_point from = back(scale, steps);
            uint64_t span = back(scale, 0).time_ns - from.time_ns;
            if (span + span / 32 >= for_ns && rises_over(scale, steps, now.level, growth)) {
                *rise = (struct sw_rise){from, now};
                return true;
            }
        }
    return false;
}
