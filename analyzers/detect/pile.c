#include "analyzers/detect/pile.h"

#define MIN_PACE 0.25
#define MIN_PART 16

static struct sw_rise rise_to_ceiling(const struct sw_trend *trend, struct sw_trend_point now)
{
    struct sw_rise rise;
    for (int part = 2; part <= MIN_PART; part *= 2)
        if (sw_trend_rising(trend, now.level / part, 0, &rise))
            return rise;
    return (struct sw_rise){.to = now};
}

enum sw_pile_state sw_pile_judge(struct sw_pile *pile, const struct sw_pile_terms *terms,
                                 struct sw_trend_point now)
{
    sw_trend_add(&pile->trend, now.time_ns, now.level);
    struct sw_rise rise;
    bool full = terms->ceiling > 0 && now.level >= terms->ceiling;
    if (full || sw_trend_rising(&pile->trend, terms->growth, terms->for_ns, &rise)) {
        pile->rise = full ? rise_to_ceiling(&pile->trend, now) : rise;
        pile->troubled_ns = now.time_ns;
        return full ? SW_PILE_FULL : SW_PILE_RISING;
    }
    if (!pile->troubled_ns)
        return SW_PILE_CALM;
    rise = pile->rise;
    uint64_t timeout_ns = rise.from.time_ns ? (rise.to.time_ns - rise.from.time_ns) / 2 : terms->for_ns;
    bool given_back = now.level < (rise.from.level + rise.to.level) / 2;
    return given_back || now.time_ns - pile->troubled_ns > timeout_ns ? SW_PILE_CALM : SW_PILE_PAUSED;
}

bool sw_pile_went_on(const struct sw_rise *rise, struct sw_trend_point now)
{
    double pace = (rise->to.level - rise->from.level) / (double)(rise->to.time_ns - rise->from.time_ns);
    return now.level - rise->to.level > MIN_PACE * pace * (double)(now.time_ns - rise->to.time_ns);
}

bool sw_pile_is_in_use(struct sw_pile_use use, const struct sw_pile_terms *terms)
{
    return use.unused < use.in_use && use.unused < terms->growth;
}

bool sw_pile_turned_bad(struct sw_pile_use before, struct sw_pile_use now, const struct sw_pile_terms *terms,
                        enum sw_pile_state state)
{
    double many = terms->growth / 2;
    if (before.abandoned >= many && now.abandoned >= before.abandoned)
        return true;
    return state == SW_PILE_RISING && now.unused >= terms->growth &&
           now.in_use + now.unused > before.in_use + before.unused;
}
