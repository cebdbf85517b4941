#include "analyzers/read/meters.h"

#include <stdlib.h>
#include <string.h>

#include "analyzers/read/recording.h"

#define MAX_IDS 4096U

void sw_meters_take_names(struct sw_recording *recording, const struct sw_record *record)
{
    __typeof__(recording->meters.list) *list = &recording->meters.list;
    for (size_t i = 0; i < record->row_count; i++) {
        struct sw_meter_name row;
        sw_record_row(record, i, &row);
        if (row.id >= MAX_IDS || (list->count && row.id <= list->items[list->count - 1].id) ||
            row.type >= SW_METER_TYPE_COUNT || !sw_meter_name_is_valid(row.name))
            continue;
        struct sw_recorded_meter *meter = SW_PUSH(list);
        memcpy(meter->name, row.name, sizeof meter->name);
        meter->id = row.id;
        meter->type = row.type;
    }
}

struct cursor {
    size_t at;
    uint32_t id; /* of the entry there */
};

/* Meters must be asked for in the order of their ids. Leaves `value` alone if the reading has none. */
static bool read_entry(const struct sw_meters_reading *reading, struct cursor *cursor,
                       const struct sw_recorded_meter *meter, struct sw_meter_value *value)
{
    struct sw_meter_value found;
    enum sw_meter_type type = SW_METER_TYPE_COUNT;
    for (; cursor->id <= meter->id; cursor->id++) {
        size_t left = reading->size - cursor->at;
        size_t size = left ? sw_meter_get(reading->entries + cursor->at, left, &type, &found) : 0;
        cursor->at += size ? size : left;
        if (!size)
            return false;
    }
    if (type == meter->type)
        *value = found;
    return type == meter->type;
}

void sw_meters_take_reading(struct sw_recording *recording, const struct sw_record *record)
{
    struct sw_recorded_meters *meters = &recording->meters;
    size_t size = record->stored_row_size == 1 ? record->row_count : 0;
    struct sw_meters_reading reading = {record->time_ns, sw_copy(record->stored_rows, size), size};
    *SW_PUSH(&meters->readings) = reading;
    meters->refused = ((const struct sw_meters_head *)record->head)->refused;
    struct cursor cursor = {0};
    for (size_t i = 0; i < meters->list.count && cursor.at < size; i++) {
        struct sw_recorded_meter *meter = &meters->list.items[i];
        if (!read_entry(&reading, &cursor, meter, &meter->latest))
            continue;
        if (!meter->was_read || meter->latest.level > meter->peak)
            meter->peak = meter->latest.level;
        meter->was_read = true;
    }
}

void sw_meters_free(struct sw_recorded_meters *meters)
{
    SW_EACH(reading, &meters->readings)
        free(reading->entries);
    free(meters->readings.items);
    free(meters->list.items);
}

enum measure { LEVEL, RATE, MEAN, P99, MEASURE_COUNT };

static void measure_ticks(const struct sw_recording *recording, const struct sw_recorded_meter *meter,
                          struct cursor *cursors, double *values[MEASURE_COUNT])
{
    const struct sw_meters_reading *readings = recording->meters.readings.items;
    struct {
        uint64_t time_ns;
        struct sw_meter_value value;
    } now = {.time_ns = recording->process.started_ns}, before = now;
    for (size_t i = 0, next = 0; i < recording->ticks.count; i++) {
        uint64_t time_ns = recording->ticks.items[i].time_ns;
        /* The last tick can follow another so closely that a rate between the two would be noise. */
        if (i + 1 < recording->ticks.count ||
            time_ns - now.time_ns >= recording->process.head.interval_ns / 2)
            before = now;
        now.time_ns = time_ns;
        for (; next < recording->meters.readings.count && readings[next].time_ns <= time_ns; next++)
            read_entry(&readings[next], &cursors[next], meter, &now.value);
        struct sw_meter_value between;
        sw_meter_since(&before.value, &now.value, &between);
        values[LEVEL][i] = now.value.level;
        values[RATE][i] =
            time_ns > before.time_ns ? (double)between.count * 1e9 / (double)(time_ns - before.time_ns) : 0;
        values[MEAN][i] = sw_span_mean(&between);
        values[P99][i] = sw_span_quantile(&between, 0.99);
    }
}

void sw_meters_each_series(const struct sw_recording *recording,
                           void (*visit)(void *context, const struct sw_meter_series *series), void *context)
{
    static const struct line {
        const char *part;
        enum sw_meter_type type;
        enum measure measure;
    } lines[] = {{"", SW_METER_COUNTER, RATE},
                 {"", SW_METER_GAUGE, LEVEL},
                 {"", SW_METER_SPAN, MEAN},
                 {".p99", SW_METER_SPAN, P99},
                 {".count", SW_METER_SPAN, RATE}};
    if (!recording->meters.list.count || !recording->ticks.count)
        return;
    struct cursor *cursors = sw_alloc(recording->meters.readings.count + 1, sizeof *cursors);
    double *values[MEASURE_COUNT];
    for (size_t i = 0; i < MEASURE_COUNT; i++)
        values[i] = sw_alloc(recording->ticks.count, sizeof **values);
    SW_EACH(meter, &recording->meters.list) {
        measure_ticks(recording, meter, cursors, values);
        for (const struct line *line = lines; line < lines + SW_COUNT_OF(lines); line++)
            if (line->type == meter->type)
                visit(context, &(struct sw_meter_series){
                                   meter, line->part, line->measure >= MEAN ? SW_UNIT_NS : SW_UNIT_COUNT,
                                   line->measure == RATE, line->measure == P99, values[line->measure]});
    }
    for (size_t i = 0; i < MEASURE_COUNT; i++)
        free(values[i]);
    free(cursors);
}
