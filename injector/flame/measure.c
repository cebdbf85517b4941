#include "injector/flame/measure.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const struct {
    const char *symbol, *name;
    enum sw_unit unit;
    double scale;
} units[] = {
    {"ns", "nanoseconds", SW_UNIT_NS, 1},
    {"us", "microseconds", SW_UNIT_NS, 1e3},
    {"ms", "milliseconds", SW_UNIT_NS, 1e6},
    {"s", "seconds", SW_UNIT_NS, 1e9},
    {"B", "bytes", SW_UNIT_BYTES, 1},
    {"KiB", "kibibytes", SW_UNIT_BYTES, 1 << 10},
    {"MiB", "mebibytes", SW_UNIT_BYTES, 1 << 20},
    {"count", "samples", SW_UNIT_COUNT, 1},
};

struct sw_measured sw_measured_in(const char *name, double *scale)
{
    *scale = 1;
    for (size_t i = 0; i < SW_COUNT_OF(units); i++) {
        if (strcasecmp(name, units[i].symbol) == 0 || strcasecmp(name, units[i].name) == 0) {
            *scale = units[i].scale;
            return (struct sw_measured){.event = "", .has_unit = true, .unit = units[i].unit};
        }
    }
    return (struct sw_measured){.event = "", .has_unit = true, .counted = name};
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

static const char *unit_name(enum sw_unit unit, const char *counted)
{
    return unit == SW_UNIT_NS      ? "nanoseconds"
           : unit == SW_UNIT_BYTES ? "bytes"
           : counted               ? counted
                                   : "samples";
}

const char *sw_measure_unit_name(const struct sw_measure *measure)
{
    return unit_name(measure->unit, measure->counted);
}

bool sw_measure_agree(struct sw_measure *measure, const struct sw_measured *measured, const char *input,
                      struct sw_error *error)
{
    const char *unit = unit_name(measured->unit, measured->counted);
    if (measured->has_unit && measure->unit_from && !sw_is_same_event(unit, sw_measure_unit_name(measure)))
        return sw_fail(error,
                       "%s is in %s but %s is in %s, and different units cannot be added; draw them apart",
                       input, unit, measure->unit_from, sw_measure_unit_name(measure));
    if (*measured->event && measure->event && !sw_is_same_event(measured->event, measure->event))
        return sw_fail(
            error, "%s measures %s but %s measures %s, and different events cannot be added; draw them apart",
            input, measured->event, measure->event_from, measure->event);
    if (measured->has_unit && !measure->unit_from) {
        measure->unit = measured->unit;
        measure->counted = measured->counted ? plain_event(measured->counted) : NULL;
        measure->unit_from = sw_copy_text(input);
    }
    if (*measured->event && !measure->event) {
        measure->event = sw_copy_text(measured->event);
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
