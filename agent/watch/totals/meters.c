#include "agent/watch/totals/meters.h"

#include <string.h>

#include "agent/core/program/meters.h"
#include "agent/watch/record/feature.h"
#include "agent/watch/record/identity.h"
#include "agent/watch/record/writer.h"

struct reading {
    uint64_t time_ns, refused;
    uint32_t count;
    struct sw_vector entries;
};

static struct {
    struct reading latest, previous;
    uint32_t names_written;
} meters;

static void reset(void)
{
    memset(&meters, 0, sizeof meters);
    meters.latest.time_ns = sw_process_began_ns();
}

static bool put(struct sw_vector *buffer, const void *bytes, size_t size)
{
    void *room = size ? sw_vector_extend(buffer, size) : NULL;
    if (room)
        memcpy(room, bytes, size);
    return room || !size;
}

static bool put_names(struct sw_vector *buffer, uint32_t first, uint32_t end)
{
    for (uint32_t id = first; id < end; id++) {
        struct sw_meter_name row = {.id = id, .type = sw_meter_type_of(id)};
        memcpy(row.name, sw_meter_at(id)->name, sizeof row.name);
        if (!put(buffer, &row, sizeof row))
            return false;
    }
    return true;
}

static struct reading take_reading(uint64_t time_ns)
{
    struct reading reading = {.time_ns = time_ns, .refused = sw_meters_refused()};
    for (uint32_t known = sw_meters_known(); reading.count < known; reading.count++) {
        struct sw_meter_value value;
        uint8_t entry[SW_METER_ENTRY_MAX];
        sw_meter_read(reading.count, &value);
        if (!put(&reading.entries, entry, sw_meter_put(entry, sw_meter_type_of(reading.count), &value)))
            break;
    }
    return reading;
}

static void record(const struct reading *reading)
{
    struct sw_vector names = {0};
    uint32_t first = meters.names_written;
    if (first < reading->count && put_names(&names, first, reading->count) &&
        sw_write_record_at(reading->time_ns, SW_RECORD_METER_NAMES, 0, NULL, names.bytes,
                           reading->count - first))
        meters.names_written = reading->count;
    sw_vector_free(&names);
    sw_write_record_at(reading->time_ns, SW_RECORD_METERS, 0, &(struct sw_meters_head){reading->refused},
                       reading->entries.bytes, reading->entries.size);
    sw_meters_note_refusals();
}

static void write_meters(const struct sw_watcher_tick *tick)
{
    struct reading reading = take_reading(tick->reading->time_ns),
                   unwanted = tick->before ? meters.previous : reading;
    if (reading.count || reading.refused)
        record(&reading);
    if (tick->before) {
        meters.previous = meters.latest;
        meters.latest = reading;
    }
    sw_vector_free(&unwanted.entries);
}

static void value_in(const struct reading *reading, uint32_t id, struct sw_meter_value *value)
{
    enum sw_meter_type type;
    memset(value, 0, sizeof *value);
    for (size_t i = 0, at = 0; id < reading->count && i <= id; i++)
        at += sw_meter_get((uint8_t *)reading->entries.bytes + at, reading->entries.size - at, &type, value);
}

static bool measure_span(const struct sw_meter_value *span, const char *part,
                         struct sw_meter_measure *measure)
{
    *measure = (struct sw_meter_measure){.unit = SW_UNIT_NS, .estimate = strcmp(part, "mean") != 0};
    for (size_t i = 0; i < SW_SPAN_QUANTILES; i++)
        if (strcmp(part, sw_span_quantiles[i].name) == 0) {
            measure->value = sw_span_quantile(span, sw_span_quantiles[i].share);
            return true;
        }
    measure->value = measure->estimate ? (double)span->worst_ns : sw_span_mean(span);
    return !measure->estimate || strcmp(part, "worst") == 0;
}

bool sw_meter_measure(const char *name, struct sw_meter_measure *measure)
{
    const char *part;
    uint32_t id = sw_meter_find_part(name, &part);
    if (id >= meters.latest.count)
        return false;
    struct sw_meter_value before, now, between;
    value_in(&meters.previous, id, &before);
    value_in(&meters.latest, id, &now);
    sw_meter_since(&before, &now, &between);
    enum sw_meter_type type = sw_meter_type_of(id);
    if (type == SW_METER_SPAN && strcmp(part, "count") != 0)
        return measure_span(&between, part, measure);
    double seconds = (double)(meters.latest.time_ns - meters.previous.time_ns) / SW_SECOND;
    *measure = (struct sw_meter_measure){.unit = SW_UNIT_COUNT, .per_second = type != SW_METER_GAUGE};
    measure->value = type == SW_METER_GAUGE ? now.level : seconds > 0 ? (double)between.count / seconds : 0;
    return true;
}

uint32_t sw_meter_behind(const char *name)
{
    const char *part;
    uint32_t id = sw_meter_find(name);
    if (id != SW_NO_METER || (id = sw_meter_find_part(name, &part)) == SW_NO_METER)
        return id;
    bool known = strcmp(part, "count") == 0 ||
                 measure_span(&(struct sw_meter_value){0}, part, &(struct sw_meter_measure){0});
    return known ? id : SW_NO_METER;
}

void sw_meters_visit_interval(sw_meter_visitor *visit, void *context)
{
    const struct reading *readings[] = {&meters.previous, &meters.latest};
    size_t at[] = {0, 0};
    for (uint32_t id = 0; id < meters.latest.count; id++) {
        struct sw_meter_value values[2] = {0}, between;
        enum sw_meter_type type;
        for (size_t i = 0; i < 2; i++)
            if (id < readings[i]->count)
                at[i] += sw_meter_get((uint8_t *)readings[i]->entries.bytes + at[i],
                                      readings[i]->entries.size - at[i], &type, &values[i]);
        sw_meter_since(&values[0], &values[1], &between);
        visit(context, id, &between, (double)(meters.latest.time_ns - meters.previous.time_ns) / SW_SECOND);
    }
}

bool sw_meters_describe(struct sw_vector *out)
{
    const struct reading *latest = &meters.latest, *previous = &meters.previous;
    struct sw_ring_meters_head head = {.head_size = sizeof head,
                                       .name_size = sizeof(struct sw_meter_name),
                                       .count = latest->count,
                                       .latest_size = (uint32_t)latest->entries.size,
                                       .previous_size = (uint32_t)previous->entries.size,
                                       .latest_ns = latest->time_ns,
                                       .previous_ns = previous->time_ns,
                                       .refused = latest->refused};
    return (latest->count || latest->refused) && put(out, &head, sizeof head) &&
           put_names(out, 0, latest->count) && put(out, latest->entries.bytes, latest->entries.size) &&
           put(out, previous->entries.bytes, previous->entries.size);
}

const struct sw_feature sw_feature_meters = {
    .reset = reset, .interval = write_meters, .checkpoint = write_meters, .end = write_meters};
