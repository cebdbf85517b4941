#include "analyzers/detect/sawtooth.h"

/* By how much a climb may outgrow those before it. */
#define HEADROOM 1.5

static struct sw_sawtooth_climb tooth_of(const struct sw_climb *climb)
{
    return (struct sw_sawtooth_climb){.height = climb->top.level - climb->foot.level,
                                      .ns = (double)(climb->top.time_ns - climb->foot.time_ns),
                                      .seen_ns = climb->top.time_ns};
}

static bool as_steep(const struct sw_sawtooth_climb *a, const struct sw_sawtooth_climb *b, double factor)
{
    return a->height * b->ns < factor * b->height * a->ns && b->height * a->ns < factor * a->height * b->ns;
}

void sw_sawtooth_remember(struct sw_sawtooth *teeth, const struct sw_climb *climb)
{
    struct sw_sawtooth_climb tooth = tooth_of(climb), *stalest = teeth->teeth;
    for (struct sw_sawtooth_climb *known = teeth->teeth; known < teeth->teeth + SW_SAWTOOTH_CLIMBS; known++) {
        if (as_steep(known, &tooth, 1.5)) {
            /* Several lanes tell of the same climb. */
            tooth.recurs = known->recurs || climb->foot.time_ns > known->seen_ns;
            if (known->height > tooth.height) {
                tooth.height = known->height;
                tooth.ns = known->ns;
            }
            *known = tooth;
            return;
        }
        if (known->seen_ns < stalest->seen_ns)
            stalest = known;
    }
    *stalest = tooth;
}

bool sw_sawtooth_explain(const struct sw_sawtooth *teeth, const struct sw_climb *climb)
{
    struct sw_sawtooth_climb tooth = tooth_of(climb);
    /* What happened once may have been start-up, and says little about other climbs. */
    for (const struct sw_sawtooth_climb *known = teeth->teeth; known < teeth->teeth + SW_SAWTOOTH_CLIMBS;
         known++)
        if (tooth.height <= HEADROOM * known->height && as_steep(known, &tooth, known->recurs ? 5 : 2.5))
            return true;
    return false;
}
