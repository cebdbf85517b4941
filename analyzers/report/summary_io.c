/* The busiest descriptors, in summary.json and in the closing lines. */
#include <math.h>
#include <stdlib.h>

#include "analyzers/report/summary.h"

#define MAX_ROWS 64
/* A closing line needs this much time, and this share of the process's. */
#define NOTABLE_NS 5e8
#define NOTABLE_SHARE 0.1

static double bucket_bound(const struct sw_io_target_row *row, int bucket)
{
    return bucket + 1 < (int)SW_IO_LATENCIES ? ldexp(SW_IO_MIN_LATENCY, bucket) : (double)row->slowest_ns;
}

/* The time within which `share` of the calls ended; 0 if none was timed. */
static double percentile_ns(const struct sw_io_target_row *row, double share)
{
    double all = 0, below = 0, bound = 0;
    for (int i = 0; i < (int)SW_IO_LATENCIES; i++)
        all += (double)row->latencies[i];
    for (int i = 0; i < (int)SW_IO_LATENCIES && below < all * share; i++) {
        below += (double)row->latencies[i];
        bound = bucket_bound(row, i);
    }
    return fmin(bound, (double)row->slowest_ns);
}

static const char *target_name(const struct sw_io_target_row *row)
{
    return row->name[0] ? row->name : "all others";
}

static void add_latencies(json_t *entry, const struct sw_io_target_row *row)
{
    json_t *latency = sw_json_object_at(entry, "latency"), *buckets = json_array();
    for (int i = 0; i < (int)SW_IO_LATENCIES; i++)
        if (row->latencies[i]) {
            json_t *bucket = sw_json_append_object(buckets);
            sw_json_set_number(bucket, "below_ns", bucket_bound(row, i));
            sw_json_set_number(bucket, "calls", (double)row->latencies[i]);
        }
    if (json_array_size(buckets)) {
        sw_json_set_number(latency, "median_ns", percentile_ns(row, 0.5));
        sw_json_set_number(latency, "p99_ns", percentile_ns(row, 0.99));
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

void sw_run_take_io(struct sw_run_process *process)
{
    const struct sw_evidence *targets = &process->recording->io_targets;
    const struct sw_io_target_row *rows = targets->rows;
    process->io.count = 0;
    for (size_t i = 0; i < targets->row_count && i < MAX_ROWS; i++)
        if (rows[i].calls) {
            struct sw_io_target_row *row = SW_PUSH(&process->io);
            *row = rows[i];
            row->name[sizeof row->name - 1] = '\0';
        }
    SW_SORT(&process->io, most_calls_first);
}

json_t *sw_run_io_json(const struct sw_run_process *process)
{
    json_t *targets = json_array();
    SW_EACH(row, &process->io) {
        json_t *entry = sw_json_append_object(targets);
        sw_json_set_text(entry, "target", target_name(row));
        sw_json_set_number(entry, "calls", (double)row->calls);
        sw_json_set_number(entry, "read_bytes", (double)row->read_bytes);
        sw_json_set_number(entry, "write_bytes", (double)row->write_bytes);
        json_object_set_new(entry, "at_least", json_boolean(row->name[0] && row->flags & SW_IO_TARGET_LATE));
        add_latencies(entry, row);
    }
    return targets;
}

void sw_run_say_io(const struct sw_run_summary *summary)
{
    const struct sw_io_target_row *worst = NULL;
    SW_EACH(process, &summary->processes) {
        double notable_ns = fmax(NOTABLE_NS, sw_run_seconds_of(*process) * 1e9 * NOTABLE_SHARE);
        SW_EACH(row, &(*process)->io)
            if ((double)row->busy_ns > notable_ns && (!worst || row->busy_ns > worst->busy_ns))
                worst = row;
    }
    if (worst)
        sw_run_say(summary->reporter, SW_LINE_SUMMARY,
                   "I/O: %s%s on %s, in %s calls of %s in all; 99%% within %s",
                   worst->timed_calls < worst->calls ? "about " : "",
                   sw_format_duration((double)worst->busy_ns).text, target_name(worst),
                   sw_format_count((double)worst->calls).text,
                   sw_format_size((double)worst->read_bytes + (double)worst->write_bytes).text,
                   sw_format_duration(percentile_ns(worst, 0.99)).text);
}
