#include "analyzers/profile/sampled_share.h"

#include <math.h>

#define MUCH_LESS 0.7
#define MIN_MISSING_NS 2e8
#define CHANCE_DEVIATIONS 3

bool sw_samples_fall_short(const struct sw_recording *recording, uint64_t from_ns, uint64_t to_ns,
                           double *share)
{
    /* The counter is known only at ticks, so the span shrinks to those. */
    const struct sw_tick *first = NULL, *last = NULL;
    SW_EACH(tick, &recording->ticks)
        if (tick->time_ns >= from_ns && tick->time_ns <= to_ns) {
            first = first ? first : tick;
            last = tick;
        }
    if (first == last || last->values[SW_COUNTER_CPU_NS] <= first->values[SW_COUNTER_CPU_NS])
        return false;
    double used = (double)(last->values[SW_COUNTER_CPU_NS] - first->values[SW_COUNTER_CPU_NS]);
    double sampled = 0, variance = 0;
    SW_EACH(sample, &recording->samples[SW_EVENT_CPU])
        if (sample->time_ns > first->time_ns && sample->time_ns <= last->time_ns) {
            sampled += (double)sample->weight;
            variance += (double)sample->weight * (double)sample->weight;
        }
    *share = sampled / used;
    return *share < MUCH_LESS && used - sampled > fmax(MIN_MISSING_NS, CHANCE_DEVIATIONS * sqrt(variance));
}
