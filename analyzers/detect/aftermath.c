#include "analyzers/detect/aftermath.h"

/* So many busy windows in a row without growth outweigh any idleness before them. */
#define CONVINCING_STREAK 3

/* Work goes on if any measure keeps `share` of the rate that it had during the growth. Less than `least` a
 * second could be an idle program's timers. A full cache saves CPU time, hence that measure's low share. */
static const struct {
    double share, least;
} measures[SW_WORK_MEASURES] = {
    [SW_WORK_CPU_NS] = {0.25, 5e6},
    [SW_WORK_IO_CALLS] = {0.5, 25},
    [SW_WORK_ALLOC_CALLS] = {0.5, 100},
    [SW_WORK_ALLOC_BYTES] = {0.5, 256 * 1024},
};

static double rate(const struct sw_work *from, const struct sw_work *to, enum sw_work_measure measure)
{
    double seconds = (double)(to->time_ns - from->time_ns) / 1e9;
    return seconds > 0 ? (to->done[measure] - from->done[measure]) / seconds : 0;
}

static bool was_busy(const struct sw_aftermath *self, const struct sw_work *now)
{
    for (enum sw_work_measure measure = 0; measure < SW_WORK_MEASURES; measure++) {
        double lately = rate(&self->window_began, now, measure);
        if (lately >= measures[measure].least &&
            lately >= measures[measure].share * rate(&self->growth.from, &self->growth.to, measure))
            return true;
    }
    return false;
}

void sw_aftermath_begin(struct sw_aftermath *self, const struct sw_known_growth *growth,
                        const struct sw_work *now)
{
    *self = (struct sw_aftermath){
        .growth = *growth, .window_began = *now, .low = __builtin_inf(), .floor = growth->level};
}

void sw_aftermath_add(struct sw_aftermath *self, const struct sw_work *now, double level)
{
    struct sw_known_growth *growth = &self->growth;
    if (level < self->low)
        self->low = level;
    /* A reading may come a little early. */
    if (!growth->window_ns || now->time_ns - self->window_began.time_ns < growth->window_ns / 8 * 7)
        return;
    if (self->low >= growth->level + growth->step / 2) {
        growth->level = self->low;
        self->windows = self->busy = self->streak = 0;
    } else {
        bool busy = was_busy(self, now);
        self->windows++;
        self->busy += busy;
        self->streak = busy ? self->streak + 1 : 0;
    }
    self->floor = self->low;
    self->low = __builtin_inf();
    self->window_began = *now;
}

enum sw_aftermath_verdict sw_aftermath_judge(const struct sw_aftermath *self)
{
    const struct sw_known_growth *growth = &self->growth;
    if (self->floor < growth->foot + (growth->level - growth->foot) / 4)
        return SW_GIVEN_BACK;
    return self->streak >= CONVINCING_STREAK || 2 * self->busy > self->windows ? SW_WORK_WENT_ON
                                                                               : SW_WORK_STOPPED;
}
