/* What the inputs of one graph measure, which must be the same for all. Context: tool. */
#pragma once
#include "analyzers/base/error.h"
#include "analyzers/formats/import/import.h"

/* All zeros means that nothing is known yet. The measure owns its texts. */
struct sw_measure {
    enum sw_unit unit;
    char *counted;   /* NULL for samples */
    char *unit_from; /* the input or option that settled the unit, or NULL */
    char *event;     /* or NULL */
    char *event_from;
};

/* Reads a unit as --unit or a report names it. `scale` turns a value into the resulting unit. */
struct sw_measured sw_measured_in(const char *name, double *scale);

/* Whether perf's or our name for an event is that of `wanted`. Modifiers such as ":u" make no difference. */
bool sw_is_same_event(const char *event, const char *wanted);

/* Takes on what `measured` knows. Fails if it measures something else. */
bool sw_measure_agree(struct sw_measure *measure, const struct sw_measured *measured, const char *input,
                      struct sw_error *error);
/* "nanoseconds", "bytes", "samples", or what else is counted. */
const char *sw_measure_unit_name(const struct sw_measure *measure);
void sw_measure_free(struct sw_measure *measure);
