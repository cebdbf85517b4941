/* Reads the program's own meters each interval, for the recording, the ring and the rules.
 * Context: watcher. */
#pragma once
#include "agent/abi/meters.h"
#include "agent/core/base/private_heap.h"

/* What a rule compares with its threshold. */
struct sw_meter_measure {
    double value;
    enum sw_unit unit;
    bool per_second, estimate;
};

/* Over the latest interval. `name` is a meter's, and gives a gauge's level, a counter's growth per second, or
 * a span's mean duration. A span's name may be followed by .mean, .worst, .p50, .p90, .p99 or .count (per
 * second). Durations are 0 if no span ended. False if the program has no such meter yet. */
bool sw_meter_measure(const char *name, struct sw_meter_measure *measure);

/* The id of the meter behind such a name, which may be too new to measure; or SW_NO_METER. */
uint32_t sw_meter_behind(const char *name);

/* Hands over what each meter did in the latest interval, in the order of their ids. */
typedef void sw_meter_visitor(void *context, uint32_t id, const struct sw_meter_value *between,
                              double seconds);
void sw_meters_visit_interval(sw_meter_visitor *visit, void *context);

/* Fills an empty buffer with the ring's part. False if there is none. */
bool sw_meters_describe(struct sw_vector *out);
