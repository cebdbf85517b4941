/* The busiest descriptors, in summary.json and in the closing lines. */
#include <math.h>
#include <stdlib.h>

#include "analyzers/report/summary.h"

#define MAX_ROWS 64
/* A closing line needs this much time, and this share of the process's. */
#define NOTABLE_NS 5e8
#define NOTABLE_SHARE 0.1

static void add_latencies(json_t *entry, const struct sw_io_target_row *row)
{
    json_t *latency = sw_json_object_at(entry, "latency"), *buckets = json_array();
    double all = 0, below = 0;
    for (int i = 0; i < (int)SW_IO_LATENCIES; i++)
        all += (double)row->latencies[i];
    for (int i = 0; i < (int)SW_IO_LATENCIES; i++) {
        if (!row->latencies[i])
            continue;
        double bound = i + 1 < (int)SW_IO_LATENCIES ? ldexp(SW_IO_MIN_LATENCY, i) : (double)row->slowest_ns;
        json_t *bucket = sw_json_append_object(buckets);
        sw_json_set_number(bucket, "below_ns", bound);
        sw_json_set_number(bucket, "calls", (double)row->latencies[i]);
        if (below < all * 0.5)
            sw_json_set_number(latency, "median_ns", fmin(bound, (double)row->slowest_ns));
        if (below < all * 0.99)
            sw_json_set_number(latency, "p99_ns", fmin(bound, (double)row->slowest_ns));
        below += (double)row->latencies[i];
    }
    sw_json_set_number(latency, "slowest_ns", (double)row->slowest_ns);
    sw_json_set_number(latency, "total_ns", (double)row->total_ns);
    sw_json_set_number(latency, "busy_ns", (double)row->busy_ns);
    sw_json_set_number(latency, "timed_calls", (double)row->timed_calls);
    json_object_set_new(latency, "estimated", json_boolean(row->timed_calls < row->calls));
    json_object_set_new(latency, "distribution", buckets);
}

static int most_calls_first(const void *left, const void *right)
{
    return SW_COMPARE(((const struct sw_io_target_row *)right)->calls,
                      ((const struct sw_io_target_row *)left)->calls);
}

json_t *sw_io_targets_json(const struct sw_recording *recording)
{
    SW_ARRAY(struct sw_io_target_row) rows = {0};
    for (size_t i = 0; i < recording->io_targets.row_count && i < MAX_ROWS; i++)
        *SW_PUSH(&rows) = ((const struct sw_io_target_row *)recording->io_targets.rows)[i];
    SW_SORT(&rows, most_calls_first);
    json_t *targets = json_array();
    SW_EACH(row, &rows) {
        if (!row->calls)
            break;
        json_t *entry = sw_json_append_object(targets);
        row->name[sizeof row->name - 1] = '\0';
        sw_json_set_text(entry, "target", row->name[0] ? row->name : "all others");
        sw_json_set_number(entry, "calls", (double)row->calls);
        sw_json_set_number(entry, "read_bytes", (double)row->read_bytes);
        sw_json_set_number(entry, "write_bytes", (double)row->write_bytes);
        json_object_set_new(entry, "at_least", json_boolean(row->name[0] && row->flags & SW_IO_TARGET_LATE));
        add_latencies(entry, row);
    }
    free(rows.items);
    return targets;
}

static double number_at(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

void sw_run_say_io(const struct sw_run_summary *summary)
{
    const json_t *worst = NULL;
    double longest = NOTABLE_NS;
    SW_EACH(process, &summary->processes) {
        const json_t *targets = (*process)->io;
        for (size_t j = 0; j < json_array_size(targets); j++) {
            double busy = number_at(json_object_get(json_array_get(targets, j), "latency"), "busy_ns");
            if (busy > longest && busy > sw_run_seconds_of(*process) * 1e9 * NOTABLE_SHARE) {
                longest = busy;
                worst = json_array_get(targets, j);
            }
        }
    }
    if (!worst)
        return;
    const json_t *latency = json_object_get(worst, "latency");
    sw_run_say(
        summary->reporter, SW_LINE_SUMMARY, "I/O: %s%s on %s, in %s calls of %s in all; 99%% within %s",
        json_is_true(json_object_get(latency, "estimated")) ? "about " : "", sw_format_duration(longest).text,
        json_string_value(json_object_get(worst, "target")), sw_format_count(number_at(worst, "calls")).text,
        sw_format_size(number_at(worst, "read_bytes") + number_at(worst, "write_bytes")).text,
        sw_format_duration(number_at(latency, "p99_ns")).text);
}
