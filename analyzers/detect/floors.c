#include "analyzers/detect/floors.h"

/* The windows are judged in thirds. A third that gains less than this share of the one before means that
 * warm-up is ending. */
#define MIN_PACE 0.65

void sw_floors_add(struct sw_floors *floors, struct sw_trend_point floor)
{
    floors->points[floors->count++ % SW_FLOORS] = floor;
}

struct sw_trend_point sw_floors_back(const struct sw_floors *floors, unsigned steps)
{
    if (steps >= floors->count)
        return (struct sw_trend_point){floors->points[0].time_ns, 0};
    return floors->points[(floors->count - 1 - steps) % SW_FLOORS];
}

static double level(const struct sw_floors *floors, unsigned steps)
{
    return sw_floors_back(floors, steps).level;
}

double sw_floors_lowest(const struct sw_floors *floors, unsigned steps)
{
    double lowest = level(floors, 0);
    for (unsigned i = 1; i <= steps; i++)
        if (level(floors, i) < lowest)
            lowest = level(floors, i);
    return lowest;
}

/* The median of the second differences. */
double sw_floors_noise(const struct sw_floors *floors)
{
    double sorted[SW_FLOORS];
    unsigned count = 0;
    for (; count + 2 < SW_FLOORS && count + 2 < floors->count; count++) {
        double bend =
            __builtin_fabs(level(floors, count) - 2 * level(floors, count + 1) + level(floors, count + 2));
        unsigned at = count;
        for (; at && sorted[at - 1] > bend; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = bend;
    }
    return count < 3 ? 0 : sorted[(count - 1) / 2];
}

struct sw_trend_point sw_floors_foot(const struct sw_floors *floors, unsigned steps)
{
    double lowest = sw_floors_lowest(floors, steps), near = lowest + (level(floors, 0) - lowest) / 8;
    unsigned at = 0;
    while (level(floors, at) > near)
        at++;
    return sw_floors_back(floors, at);
}

struct thirds {
    double first, middle, last;
};

static struct thirds thirds_of(const struct sw_floors *floors, unsigned steps)
{
    double early = sw_floors_lowest(floors, steps / 3 * 2), late = sw_floors_lowest(floors, steps / 3);
    return (struct thirds){early - sw_floors_lowest(floors, steps), late - early, level(floors, 0) - late};
}

double sw_floors_gain(const struct sw_floors *floors, unsigned steps)
{
    struct thirds gain = thirds_of(floors, steps);
    double rest = gain.middle + gain.last;
    return rest + (gain.first < rest / 2 ? gain.first : rest / 2);
}

bool sw_floors_rise_steadily(const struct sw_floors *floors, unsigned steps, double noise)
{
    struct thirds gain = thirds_of(floors, steps);
    double mean = (gain.middle + gain.last) / 2;
    bool fading = gain.middle < MIN_PACE * gain.first && gain.last < MIN_PACE * gain.middle;
    return !fading && gain.middle > 0 && gain.last > 0 && gain.first + noise >= mean / 2 &&
           gain.middle + noise >= mean / 3 && gain.last + 1.5 * noise >= MIN_PACE * gain.middle;
}
