/* One event for each reading: the agent's counters, and the program's meters from the record after them. */
#include <string.h>

#include "analyzers/library/library.h"

#define MAX_VALUES (SW_COUNTER_COUNT + SW_MAX_METERS)

struct sw_counter_state {
    size_t count; /* of the values not yet delivered */
    uint64_t time_ns;
    uint64_t lost_samples, lost_stacks, lost_records, refused;
    struct selfwatch_counter_value values[MAX_VALUES];
    char meter_names[SW_MAX_METERS][SW_METER_NAME_SIZE];
};

static struct sw_counter_state *state_of(struct sw_stream *stream)
{
    if (!stream->counters)
        stream->counters = sw_alloc(1, sizeof *stream->counters);
    return stream->counters;
}

void sw_counters_flush(struct sw_stream *stream)
{
    struct sw_counter_state *state = stream->counters;
    if (!state || !state->count)
        return;
    const struct selfwatch_counter_value *values[MAX_VALUES];
    for (size_t i = 0; i < state->count; i++)
        values[i] = &state->values[i];
    struct selfwatch_counters_event detail = {state->count, values};
    state->count = 0;
    sw_deliver(stream,
               (struct selfwatch_event){SELFWATCH_EVENT_COUNTERS, 0, state->time_ns, .counters = &detail}, 0);
}

void sw_decode_counters(struct sw_stream *stream, const struct sw_record *record)
{
    struct sw_counter_state *state = state_of(stream);
    uint64_t values[SW_COUNTER_COUNT];
    size_t count = sw_record_counters(record, values);
    sw_lose_growth(stream, SW_LOSS_SAMPLES, &state->lost_samples, values[SW_COUNTER_LOST_SAMPLES]);
    sw_lose_growth(stream, SW_LOSS_STACKS, &state->lost_stacks, values[SW_COUNTER_LOST_STACKS]);
    sw_lose_growth(stream, SW_LOSS_RECORDS, &state->lost_records, values[SW_COUNTER_LOST_RECORDS]);
    state->time_ns = record->time_ns;
    state->count = sw_wants(stream, SELFWATCH_EVENT_COUNTERS) ? count : 0;
    for (size_t i = 0; i < state->count; i++)
        state->values[i] =
            (struct selfwatch_counter_value){.name = sw_counters[i].name,
                                             .kind = sw_counters[i].type == SW_TOTAL ? "counter" : "gauge",
                                             .unit = sw_unit_name(sw_counters[i].unit),
                                             .is_estimate = sw_counters[i].estimate,
                                             .value = (double)values[i],
                                             .exact = values[i]};
}

void sw_decode_meter_names(struct sw_stream *stream, const struct sw_record *record)
{
    for (size_t i = 0; i < record->row_count; i++) {
        struct sw_meter_name row;
        sw_record_row(record, i, &row);
        if (row.id < SW_MAX_METERS && sw_meter_name_is_valid(row.name))
            memcpy(state_of(stream)->meter_names[row.id], row.name, sizeof row.name);
    }
}

static uint64_t quantile_ns(const struct sw_meter_value *value, double share)
{
    double ns = sw_span_quantile(value, share);
    return ns >= 0 && ns < (double)value->worst_ns ? (uint64_t)ns : value->worst_ns;
}

static struct selfwatch_counter_value meter_of(const char *name, enum sw_meter_type type,
                                               const struct sw_meter_value *value)
{
    bool is_span = type == SW_METER_SPAN;
    return (struct selfwatch_counter_value){.name = name,
                                            .kind = sw_meter_types[type],
                                            .unit = is_span ? sw_unit_name(SW_UNIT_COUNT) : "",
                                            .is_own = true,
                                            .value =
                                                type == SW_METER_GAUGE ? value->level : (double)value->count,
                                            .exact = value->count,
                                            .total_ns = value->total_ns,
                                            .worst_ns = value->worst_ns,
                                            .p50_ns = is_span ? quantile_ns(value, 0.5) : 0,
                                            .p90_ns = is_span ? quantile_ns(value, 0.9) : 0,
                                            .p99_ns = is_span ? quantile_ns(value, 0.99) : 0};
}

void sw_decode_meters(struct sw_stream *stream, const struct sw_record *record)
{
    struct sw_counter_state *state = state_of(stream);
    sw_lose_growth(stream, SW_LOSS_METER_UPDATES, &state->refused,
                   ((const struct sw_meters_head *)record->head)->refused);
    if (state->time_ns != record->time_ns)
        sw_counters_flush(stream);
    state->time_ns = record->time_ns;
    size_t at = 0;
    for (size_t id = 0; id < SW_MAX_METERS && sw_wants(stream, SELFWATCH_EVENT_COUNTERS); id++) {
        enum sw_meter_type type;
        struct sw_meter_value value;
        size_t size = sw_meter_get(record->stored_rows + at, record->row_count - at, &type, &value);
        if (!size)
            break;
        at += size;
        if (type < SW_METER_TYPE_COUNT && state->meter_names[id][0])
            state->values[state->count++] = meter_of(state->meter_names[id], type, &value);
    }
    sw_counters_flush(stream);
}

const struct selfwatch_counter_value *selfwatch_reader_counter(const struct selfwatch_event *event,
                                                               const char *name)
{
    if (!event || !name || event->type != SELFWATCH_EVENT_COUNTERS)
        return NULL;
    for (size_t i = 0; i < event->counters->count; i++)
        if (strcmp(event->counters->values[i]->name, name) == 0)
            return event->counters->values[i];
    return NULL;
}
