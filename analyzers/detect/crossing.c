#include "analyzers/detect/crossing.h"

/* A value is forgotten after so many intervals, or so many times the latest duration, with nothing to
 * measure. */
#define MAX_SILENCE 3

/* Work that is slower than the interval leaves intervals in which nothing ends, and those prove nothing. */
static enum sw_sustained_verdict add_silence(struct sw_crossing *state, const struct sw_crossing_terms *terms,
                                             uint64_t from_ns, uint64_t to_ns)
{
    uint64_t silence_ns = to_ns - state->measured_ns;
    if (silence_ns < terms->for_ns || silence_ns < MAX_SILENCE * (to_ns - from_ns) ||
        (double)silence_ns < MAX_SILENCE * state->value)
        return state->past.above ? SW_JUST_ABOVE : SW_JUST_BELOW;
    *state = (struct sw_crossing){.measured_ns = state->measured_ns};
    return SW_STAYS_BELOW;
}

enum sw_sustained_verdict sw_crossing_add(struct sw_crossing *state, const struct sw_crossing_terms *terms,
                                          uint64_t from_ns, uint64_t to_ns, double value)
{
    if (terms->sort == SW_OF_DURATIONS && value <= 0)
        return add_silence(state, terms, from_ns, to_ns);
    double sign = terms->below ? -1 : 1;
    bool crosses = (sign * value > sign * terms->threshold) != state->past.above;
    if (crosses && terms->sort != SW_OF_RATE)
        from_ns = to_ns;
    enum sw_sustained_verdict verdict =
        sw_sustained_add(&state->past, from_ns, to_ns, sign * value, sign * terms->threshold, terms->for_ns);
    bool averaged = terms->sort == SW_OF_RATE && state->past.above;
    state->value = averaged ? sign * sw_sustained_mean(&state->past, to_ns) : value;
    state->measured_ns = to_ns;
    return verdict;
}
