/* A process's counters, meters and pauses, for the timeline. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzers/page/parts.h"
#include "analyzers/profile/meters.h"
#include "analyzers/profile/pauses.h"

#define MAX_PAUSES 200
#define MAX_LEADING_METERS 12

/* These are in view from the start, as is any counter that tripped a rule. */
static const char *const headings[SW_COUNTER_COUNT] = {
    [SW_COUNTER_CPU_NS] = "CPU",
    [SW_COUNTER_RESIDENT_BYTES] = "Resident memory",
    [SW_COUNTER_LIVE_BYTES] = "Live heap",
    [SW_COUNTER_ALLOC_BYTES] = "Allocation",
    [SW_COUNTER_LOCK_WAIT_NS] = "Lock waits",
    [SW_COUNTER_IO_CALLS] = "I/O calls",
    [SW_COUNTER_THREADS] = "Threads",
};

static double ms_into(const struct sw_recording *recording, uint64_t time_ns)
{
    uint64_t started_ns = recording->process.started_ns;
    return time_ns > started_ns ? (double)(time_ns - started_ns) / 1e6 : 0;
}

/* A gauge's level, or a total's rate since the tick before. */
static double value_at(const struct sw_recording *recording, size_t index, enum sw_counter counter)
{
    const struct sw_tick *tick = &recording->ticks.items[index];
    if (sw_counters[counter].type == SW_GAUGE)
        return (double)tick->values[counter];
    const struct sw_tick start = {.time_ns = recording->process.started_ns};
    const struct sw_tick *before = index ? tick - 1 : &start;
    /* The last tick can follow another so closely that a rate between the two would be noise. */
    if (index && tick->time_ns - before->time_ns < recording->process.head.interval_ns / 2)
        before = index > 1 ? tick - 2 : &start;
    if (tick->time_ns <= before->time_ns || tick->values[counter] < before->values[counter])
        return 0;
    return (double)(tick->values[counter] - before->values[counter]) * 1e9 /
           (double)(tick->time_ns - before->time_ns);
}

/* Not every measure of a span has a chart. The others go with its mean. */
static char *series_of_span(const char *span, const char *part, bool per_second)
{
    return sw_format("%s%s", span, per_second ? ".count" : strcmp(part, ".p99") == 0 ? part : "");
}

char *sw_page_tripped_series(const struct sw_recording *recording, const struct sw_incident *incident)
{
    if (incident->head.counter < SW_COUNTER_COUNT)
        return sw_copy_text(sw_counters[incident->head.counter].name);
    const struct sw_evidence *evidence = sw_incident_evidence(incident, SW_RECORD_RULE_TRIPPED, NULL);
    const struct sw_rule_head *rule = evidence ? evidence->head : &(struct sw_rule_head){0};
    char *name = sw_format("%.*s", (int)sizeof rule->counter, rule->counter);
    const char *dot = strrchr(name, '.');
    const struct sw_recorded_meter *found = NULL;
    SW_EACH(meter, &recording->meters.list)
        if (strcmp(meter->name, name) == 0 || (!found && dot == name + strnlen(name, strlen(meter->name)) &&
                                               strncmp(meter->name, name, strlen(meter->name)) == 0))
            found = meter;
    if (!found || found->type != SW_METER_SPAN)
        return name;
    char *series = series_of_span(found->name, name + strlen(found->name), rule->flags & SW_RULE_PER_SECOND);
    free(name);
    return series;
}

static bool tripped_a_rule(const struct sw_recording *recording, const char *series)
{
    bool tripped = false;
    SW_EACH(incident, &recording->incidents) {
        SW_AUTO_FREE char *name = sw_page_tripped_series(recording, incident);
        tripped |= strcmp(name, series) == 0;
    }
    return tripped;
}

/* One that was always zero is left out. */
static void add_counter(json_t *list, const struct sw_recording *recording, enum sw_counter counter,
                        size_t merged)
{
    json_t *values = json_array();
    bool any = false;
    for (size_t first = 0; first < recording->ticks.count; first += merged) {
        double peak = 0;
        for (size_t i = first; i < first + merged && i < recording->ticks.count; i++)
            peak = fmax(peak, value_at(recording, i, counter));
        any |= peak > 0;
        json_array_append_new(values, sw_json_number(peak));
    }
    const struct sw_counter_info *info = &sw_counters[counter];
    if (any)
        json_array_append_new(
            list, json_pack("{ss ss ss ss sb sb sb sb sO}", "name", info->name, "label",
                            headings[counter] ? headings[counter] : info->name, "help", info->help, "unit",
                            sw_unit_name(info->unit), "rate", info->type == SW_TOTAL, "estimate",
                            info->estimate, "level", info->type == SW_GAUGE, "leading",
                            headings[counter] || tripped_a_rule(recording, info->name), "values", values));
    json_decref(values);
}

struct meter_charts {
    json_t *list;
    const struct sw_recording *recording;
    size_t merged;
};

static void add_meter(void *context, const struct sw_meter_series *series)
{
    const struct meter_charts *charts = context;
    const struct sw_recorded_meter *meter = series->meter;
    json_t *values = json_array();
    for (size_t first = 0, count = charts->recording->ticks.count; first < count; first += charts->merged) {
        double peak = series->values[first];
        for (size_t i = first; i < first + charts->merged && i < count; i++)
            peak = fmax(peak, series->values[i]);
        json_array_append_new(values,
                              meter->type == SW_METER_GAUGE ? sw_level_json(peak) : sw_json_number(peak));
    }
    bool is_mean = meter->type == SW_METER_SPAN && !*series->part;
    SW_AUTO_FREE char *name = sw_format("%s%s", meter->name, series->part);
    bool is_leading =
        (!*series->part && meter->id < MAX_LEADING_METERS) || tripped_a_rule(charts->recording, name);
    SW_AUTO_FREE char *label = sw_format("%s%s", name, is_mean ? ".mean" : "");
    SW_AUTO_FREE char *words = sw_meter_words(meter->type, &meter->latest, 0);
    SW_AUTO_FREE char *help =
        sw_format("the program's own %s; at the last reading, %s", sw_meter_types[meter->type], words);
    json_array_append_new(charts->list,
                          json_pack("{ss ss ss ss sb sb sb sb so}", "name", name, "label", label, "help",
                                    help, "unit", sw_unit_name(series->unit), "rate", series->is_rate,
                                    "estimate", series->is_estimate, "level", meter->type == SW_METER_GAUGE,
                                    "leading", is_leading, "values", values));
}

static void add_pauses(json_t *process, const struct sw_recording *recording)
{
    json_t *pauses = sw_json_array_at(process, "pauses");
    sw_pause_list longest = sw_longest_pauses(recording->pauses.items, recording->pauses.count, MAX_PAUSES);
    SW_EACH(row, &longest) {
        json_t *pause = sw_json_append_object(pauses);
        sw_json_set_text(pause, "phrase", sw_pause_phrase_of(row).text);
        sw_json_set_number(pause, "fromMs", ms_into(recording, row->start_ns));
        sw_json_set_number(pause, "toMs", ms_into(recording, row->start_ns + row->span_ns));
        sw_json_set_number(pause, "ns", (double)row->length_ns);
        sw_json_set_number(pause, "count", row->count);
    }
    sw_json_set_number(process, "pausesLeftOut", (double)(recording->pauses.count - longest.count));
    free(longest.items);
}

void sw_page_add_series(json_t *process, const struct sw_recording *recording, size_t max_points)
{
    size_t count = recording->ticks.count;
    size_t merged = count > max_points ? (count + max_points - 1) / max_points : 1;
    json_t *times = sw_json_array_at(process, "timeMs");
    for (size_t first = 0; first < count; first += merged) {
        size_t last = (first + merged < count ? first + merged : count) - 1;
        json_array_append_new(times,
                              sw_json_number(ms_into(recording, recording->ticks.items[last].time_ns)));
    }
    json_t *series = sw_json_array_at(process, "series");
    for (enum sw_counter counter = 0; counter < SW_COUNTER_COUNT; counter++)
        add_counter(series, recording, counter, merged);
    sw_meters_each_series(recording, add_meter, &(struct meter_charts){series, recording, merged});
    sw_json_set_number(process, "ticksMerged", (double)merged);
    sw_json_set_number(process, "durationMs", ms_into(recording, recording->last_ns));
    add_pauses(process, recording);
}
