#include "injector/serve/history.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#define MAX_LAG_NS 60000000000ULL
#define MAX_KNOWN_STACKS 65536U

uint64_t sw_history_lag_ns(const struct sw_history *history)
{
    return MIN(history->recording->process.head.interval_ns, MAX_LAG_NS);
}

/* The stack is looked up now, since a trim may take it away. */
static void add_to_totals(struct sw_history *history, struct sw_series_history *series,
                          const struct sw_recent *sample)
{
    if (history->trace_by_stack.count >= MAX_KNOWN_STACKS) {
        sw_map_free(&history->trace_by_stack);
        history->trace_by_stack = (struct sw_map){0};
    }
    uint64_t *known = sw_map_at(&history->trace_by_stack, sample->stack);
    if (!*known)
        *known = sw_trace_of(&history->tracer, history->recording, sample->stack)->index + 1;
    while (series->totals.count < *known)
        SW_PUSH(&series->totals);
    series->totals.items[*known - 1].weight += (double)sample->weight;
    series->totals.items[*known - 1].count += sample->count;
}

static bool is_needed(const struct sw_history *history, const struct sw_recent *sample)
{
    return sample->time_ns + sw_history_lag_ns(history) >= history->needed_ns &&
           sample->time_ns <= history->now_ns + MAX_LAG_NS;
}

static void add(struct sw_history *history, enum sw_series which, struct sw_recent sample)
{
    struct sw_series_history *series = &history->series[which];
    if (!(isfinite(sample.count) && sample.count > 0))
        sample.count = 1;
    if (which != SW_SERIES_CPU)
        add_to_totals(history, series, &sample);
    if (is_needed(history, &sample))
        *SW_PUSH(&series->recent) = sample;
}

static void take_samples(struct sw_history *history, const struct sw_record *record)
{
    uint32_t event = ((const struct sw_samples_head *)record->head)->event;
    for (size_t i = 0; (event == SW_EVENT_CPU || event == SW_EVENT_ALLOC) && i < record->row_count; i++) {
        struct sw_sample_row row;
        sw_record_row(record, i, &row);
        add(history, event == SW_EVENT_CPU ? SW_SERIES_CPU : SW_SERIES_ALLOC,
            (struct sw_recent){row.time_ns, row.weight, row.stack, row.count});
    }
}

static void take_lock_samples(struct sw_history *history, const struct sw_record *record)
{
    for (size_t i = 0; i < record->row_count; i++) {
        struct sw_lock_sample_row row;
        sw_record_row(record, i, &row);
        add(history, SW_SERIES_LOCK, (struct sw_recent){record->time_ns, row.ns, row.stack, row.count});
    }
}

/* After a trim the recording is read again from its start. */
static bool sift(void *context, const struct sw_record *record)
{
    struct sw_history *history = context;
    bool is_new = record->sequence > history->furthest;
    history->sequence = record->sequence;
    history->furthest = MAX(history->furthest, record->sequence);
    if (is_new && record->kind == SW_RECORD_SAMPLES)
        take_samples(history, record);
    else if (is_new && record->kind == SW_RECORD_LOCK_SAMPLES)
        take_lock_samples(history, record);
    return record->kind == SW_RECORD_PROCESS || record->kind == SW_RECORD_MODULE ||
           record->kind == SW_RECORD_STACK || record->kind == SW_RECORD_HEAP ||
           record->kind == SW_RECORD_BOOT;
}

void sw_history_open(struct sw_history *history, int file, const char *label)
{
    *history = (struct sw_history){.recording = sw_recording_adopt(file, label),
                                   .tracer.symbols = sw_symbols_new(NULL, 0)};
    history->recording->sieve = (struct sw_sieve){sift, history};
}

void sw_history_close(struct sw_history *history)
{
    for (unsigned which = 0; which < SW_SERIES_COUNT; which++) {
        free(history->series[which].recent.items);
        free(history->series[which].totals.items);
    }
    sw_map_free(&history->trace_by_stack);
    sw_tracer_free(&history->tracer);
    sw_symbols_free(history->tracer.symbols);
    sw_recording_close(history->recording);
}

void sw_history_update(struct sw_history *history, uint64_t needed_ns, uint64_t now_ns)
{
    history->needed_ns = needed_ns;
    history->now_ns = now_ns;
    for (struct sw_series_history *series = history->series; series < history->series + SW_SERIES_COUNT;
         series++) {
        size_t kept = 0;
        SW_EACH(sample, &series->recent)
            if (is_needed(history, sample))
                series->recent.items[kept++] = *sample;
        series->recent.count = kept;
    }
    sw_recording_update(history->recording);
}

bool sw_history_is_whole(const struct sw_history *history)
{
    return history->recording->process.head.pid && history->sequence == history->furthest;
}
