#include "injector/flame/measure.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "injector/say.h"

static const struct {
    const char *symbol, *name;
    enum sw_flame_unit unit;
    double scale;
} units[] = {
    {"ns", "nanoseconds", SW_FLAME_NANOSECONDS, 1},
    {"us", "microseconds", SW_FLAME_NANOSECONDS, 1e3},
    {"ms", "milliseconds", SW_FLAME_NANOSECONDS, 1e6},
    {"s", "seconds", SW_FLAME_NANOSECONDS, 1e9},
    {"B", "bytes", SW_FLAME_BYTES, 1},
    {"KiB", "kibibytes", SW_FLAME_BYTES, 1 << 10},
    {"MiB", "mebibytes", SW_FLAME_BYTES, 1 << 20},
    {"count", "samples", SW_FLAME_COUNT, 1},
};

struct sw_series sw_series_of_unit(const char *name, double *scale)
{
    *scale = 1;
    for (size_t i = 0; i < SW_COUNT_OF(units); i++) {
        if (strcasecmp(name, units[i].symbol) == 0 || strcasecmp(name, units[i].name) == 0) {
            *scale = units[i].scale;
            return (struct sw_series){.event = "", .has_unit = true, .unit = units[i].unit};
        }
    }
    return (struct sw_series){.event = "", .has_unit = true, .counted = name};
}

static char *plain_event(const char *event)
{
    const char *colon = strrchr(event, ':');
    bool has_modifiers = colon && !colon[1 + strspn(colon + 1, "ukhpPGHSDIW")];
    char *plain = sw_copy(event, has_modifiers ? (size_t)(colon - event) : strlen(event));
    if (strcmp(plain, "cpu-clock") == 0 || strcmp(plain, "task-clock") == 0)
        memcpy(plain, "cpu", sizeof "cpu");
    return plain;
}

bool sw_is_same_event(const char *event, const char *wanted)
{
    char *left = plain_event(event);
    char *right = plain_event(wanted);
    bool same = strcmp(left, right) == 0;
    free(left);
    free(right);
    return same;
}

static const char *unit_name(enum sw_flame_unit unit, const char *counted)
{
    return unit == SW_FLAME_NANOSECONDS ? "nanoseconds"
           : unit == SW_FLAME_BYTES     ? "bytes"
           : counted                    ? counted
                                        : "samples";
}

const char *sw_measure_unit_name(const struct sw_measure *measure)
{
    return unit_name(measure->unit, measure->counted);
}

bool sw_measure_agree(struct sw_measure *measure, const struct sw_series *series, const char *input)
{
    const char *unit = unit_name(series->unit, series->counted);
    if (series->has_unit && measure->unit_from && !sw_is_same_event(unit, sw_measure_unit_name(measure))) {
        sw_say("%s is in %s but %s is in %s, and different units cannot be added; draw them apart", input,
               unit, measure->unit_from, sw_measure_unit_name(measure));
        return false;
    }
    if (*series->event && measure->event && !sw_is_same_event(series->event, measure->event)) {
        sw_say("%s measures %s but %s measures %s, and different events cannot be added; draw them apart",
               input, series->event, measure->event_from, measure->event);
        return false;
    }
    if (series->has_unit && !measure->unit_from) {
        measure->unit = series->unit;
        measure->counted = series->counted ? plain_event(series->counted) : NULL;
        measure->unit_from = sw_copy_text(input);
    }
    if (*series->event && !measure->event) {
        measure->event = sw_copy_text(series->event);
        measure->event_from = sw_copy_text(input);
    }
    return true;
}

void sw_measure_free(struct sw_measure *measure)
{
    free(measure->counted);
    free(measure->unit_from);
    free(measure->event);
    free(measure->event_from);
}
