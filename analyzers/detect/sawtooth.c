#include "analyzers/detect/sawtooth.h"

/* By how much a climb may outgrow those before it. */
#define HEADROOM 1.5

static struct sw_sawtooth_climb shape_of(const struct sw_climb *climb)
{
    return (struct sw_sawtooth_climb){.height = climb->top.level - climb->foot.level,
                                      .ns = (double)(climb->top.time_ns - climb->foot.time_ns),
                                      .seen_ns = climb->top.time_ns};
}

static bool as_steep(const struct sw_sawtooth_climb *a, const struct sw_sawtooth_climb *b, double factor)
{
    return a->height * b->ns < factor * b->height * a->ns && b->height * a->ns < factor * a->height * b->ns;
}

void sw_sawtooth_remember(struct sw_sawtooth *history, const struct sw_climb *climb)
{
    struct sw_sawtooth_climb shape = shape_of(climb), *stalest = history->climbs;
    for (struct sw_sawtooth_climb *known = history->climbs; known < history->climbs + SW_SAWTOOTH_CLIMBS;
         known++) {
        if (as_steep(known, &shape, 1.5)) {
            /* Several lanes report the same climb. */
            shape.recurs = known->recurs || climb->foot.time_ns > known->seen_ns;
            if (known->height > shape.height) {
                shape.height = known->height;
                shape.ns = known->ns;
            }
            *known = shape;
            return;
        }
        if (known->seen_ns < stalest->seen_ns)
            stalest = known;
    }
    *stalest = shape;
}

bool sw_sawtooth_explain(const struct sw_sawtooth *history, const struct sw_climb *climb)
{
    struct sw_sawtooth_climb shape = shape_of(climb);
    /* A climb that happened once may have been start-up, so it explains only climbs that are very like it. */
    for (const struct sw_sawtooth_climb *known = history->climbs;
         known < history->climbs + SW_SAWTOOTH_CLIMBS; known++)
        if (shape.height <= HEADROOM * known->height && as_steep(known, &shape, known->recurs ? 5 : 2.5))
            return true;
    return false;
}
