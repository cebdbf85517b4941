#include "analyzers/detect/sustained.h"

enum sw_sustained_verdict sw_sustained_add(struct sw_sustained *state, uint64_t from_ns, uint64_t to_ns,
                                           double value, double threshold, uint64_t for_ns)
{
    bool above = value > threshold;
    if (above != state->above)
        *state = (struct sw_sustained){.above = above, .since_ns = from_ns};
    state->sum += value * (double)(to_ns - from_ns);
    /* Three intervals of a second may add up to a little under three seconds. */
    bool long_enough = to_ns - state->since_ns + (to_ns - from_ns) / 8 >= for_ns;
    if (above)
        return long_enough ? SW_STAYS_ABOVE : SW_JUST_ABOVE;
    return long_enough ? SW_STAYS_BELOW : SW_JUST_BELOW;
}

double sw_sustained_mean(const struct sw_sustained *state, uint64_t now_ns)
{
    return now_ns > state->since_ns ? state->sum / (double)(now_ns - state->since_ns) : 0;
}
