/* The program's own meters in a recording. Context: tool. */
#pragma once
#include "analyzers/base/memory.h"
#include "analyzers/read/reader.h"

struct sw_recording;

struct sw_recorded_meter {
    char name[SW_METER_NAME_SIZE]; /* valid, as sw_meter_name_is_valid has it */
    uint32_t id;
    enum sw_meter_type type;
    struct sw_meter_value latest;
    double peak; /* a gauge's highest reading */
    bool was_read;
};

/* As the record holds it, which is far smaller than its values. */
struct sw_meters_reading {
    uint64_t time_ns;
    uint8_t *entries;
    size_t size;
};

struct sw_recorded_meters {
    SW_ARRAY(struct sw_recorded_meter) list; /* by id */
    SW_ARRAY(struct sw_meters_reading) readings;
    uint64_t refused;
};

void sw_meters_take_names(struct sw_recording *recording, const struct sw_record *record);
void sw_meters_take_reading(struct sw_recording *recording, const struct sw_record *record);
void sw_meters_free(struct sw_recorded_meters *meters);

/* One line of a chart. Its name is the one that a rule would use. */
struct sw_meter_series {
    const struct sw_recorded_meter *meter;
    const char *part; /* "", or what follows a span's name, such as ".p99" */
    enum sw_unit unit;
    bool is_rate, is_estimate;
    const double *values; /* for each of the recording's ticks: a level then, or else of the time up to it */
};

void sw_meters_each_series(const struct sw_recording *recording,
                           void (*visit)(void *context, const struct sw_meter_series *series), void *context);
