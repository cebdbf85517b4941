#include <math.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

#include "analyzers/base/clock.h"
#include "analyzers/base/text.h"
#include "analyzers/formats/export/pprof.h"
#include "injector/live_recording.h"
#include "injector/serve/history.h"

struct job {
    struct sw_history *history;
    struct sw_pprof *pprof;
    struct sw_tracer tracer; /* freed with the job, or the traces of CPU samples would pile up */
    bool is_span;
    uint64_t from_ns, to_ns;
};

static void take(struct job *job, enum sw_series series, const struct sw_trace *trace, double weight,
                 double count)
{
    struct sw_kept_sample sample = {.trace = trace, .weight = weight, .count = count};
    (series == SW_SERIES_ALLOC ? sw_pprof_take_allocated : sw_pprof_take)(job->pprof, &sample);
}

static void add_span(struct job *job, enum sw_series series)
{
    struct sw_map traces = {0}; /* by stack */
    SW_EACH(sample, &job->history->series[series].recent) {
        if (sample->time_ns <= job->from_ns || sample->time_ns > job->to_ns)
            continue;
        uint64_t *known = sw_map_at(&traces, sample->stack);
        if (!*known)
            *known = sw_trace_of(&job->tracer, job->history->recording, sample->stack)->index + 1;
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a known trace is one of the tracer's
        take(job, series, job->tracer.traces.items[*known - 1], (double)sample->weight, sample->count);
    }
    sw_map_free(&traces);
}

/* Scrapers subtract one total from the next, so each is rounded by itself, and never falls. */
static void add_totals(struct job *job, enum sw_series series)
{
    const struct sw_series_history *kept = &job->history->series[series];
    for (size_t i = 0; i < kept->totals.count; i++)
        if (kept->totals.items[i].count > 0)
            take(job, series, job->history->tracer.traces.items[i], kept->totals.items[i].weight,
                 round(kept->totals.items[i].count));
}

static void add_series(struct job *job, enum sw_series series)
{
    (job->is_span ? add_span : add_totals)(job, series);
}

static void add_live_memory(struct job *job, uint64_t now_ns)
{
    const struct sw_recording *recording = job->history->recording;
    const struct sw_heap_row *rows = recording->heap.rows;
    for (size_t i = 0; i < recording->heap.row_count; i++)
        sw_pprof_take(job->pprof,
                      &(struct sw_kept_sample){.trace = sw_trace_of(&job->tracer, recording, rows[i].stack),
                                               .weight = (double)rows[i].bytes,
                                               .count = (double)rows[i].blocks});
    if (recording->heap.head)
        sw_pprof_remark(
            job->pprof,
            sw_format("live memory as of the latest snapshot, %s ago",
                      sw_format_duration((double)(now_ns - MIN(recording->heap.time_ns, now_ns))).text));
}

static void add_profile(struct job *job, enum sw_served profile, uint64_t now_ns)
{
    if (profile == SW_SERVED_CPU) {
        add_span(job, SW_SERIES_CPU);
    } else if (profile == SW_SERVED_MUTEX) {
        add_series(job, SW_SERIES_LOCK);
        sw_pprof_remark(job->pprof, sw_copy_text("counts and times are estimated from sampled waits"));
    } else {
        add_live_memory(job, now_ns);
    }
    if (profile != SW_SERVED_ALLOCS)
        return;
    if (job->history->series[SW_SERIES_ALLOC].totals.count) {
        sw_pprof_show_allocated(job->pprof);
        add_series(job, SW_SERIES_ALLOC);
    }
    sw_pprof_remark(job->pprof,
                    sw_copy_text("allocations are recorded only while alloc is profiled or captured"));
}

static void choose_span(struct job *job, const struct sw_order *order, uint64_t now_ns)
{
    const struct sw_recording *recording = job->history->recording;
    job->from_ns = job->to_ns = now_ns;
    if (!job->is_span)
        return;
    uint64_t to_ns = order->from_ns + order->span_ns, missing_ns = to_ns - MIN(recording->last_ns, to_ns);
    uint64_t back_ns = recording->finished ? 0 : MIN(missing_ns, sw_history_lag_ns(job->history));
    job->from_ns = MAX(order->from_ns - MIN(back_ns, order->from_ns), recording->process.started_ns);
    job->to_ns = MAX(to_ns - (recording->finished ? missing_ns : back_ns), job->from_ns);
}

struct sw_reply sw_history_profile(struct sw_history *history, const struct sw_order *order, uint64_t now_ns)
{
    static const enum sw_event events[] = {[SW_SERVED_CPU] = SW_EVENT_CPU,
                                           [SW_SERVED_HEAP] = SW_EVENT_HEAP,
                                           [SW_SERVED_ALLOCS] = SW_EVENT_HEAP,
                                           [SW_SERVED_MUTEX] = SW_EVENT_LOCK};
    const struct sw_recording *recording = history->recording;
    if (recording->status.refusal[0])
        return sw_refusal(SW_HTTP_UNAVAILABLE, "the recording: %s", recording->status.refusal);
    if (recording->stacks.count != history->named_stacks)
        sw_name_generated_code(history->tracer.symbols, recording);
    history->named_stacks = recording->stacks.count;

    struct sw_profile_kind kind = sw_profile_kind_at((int)events[order->profile]);
    struct job job = {.history = history,
                      .pprof = sw_pprof_new(&kind, false),
                      .tracer.symbols = history->tracer.symbols,
                      .is_span = order->span_ns != 0};
    choose_span(&job, order, now_ns);
    add_profile(&job, order->profile, now_ns);
    sw_pprof_end_recording(job.pprof, recording, job.from_ns, job.to_ns);
    /* The wall clock may have been set since the process began. Parca takes a duration to mean a delta. */
    uint64_t wall_ns = sw_clock_read_ns(CLOCK_REALTIME);
    sw_pprof_set_time(job.pprof, wall_ns - (now_ns - job.from_ns),
                      order->profile == SW_SERVED_HEAP ? 0 : job.to_ns - job.from_ns);

    struct sw_buffer body;
    sw_pprof_write(job.pprof, sw_buffer_open(&body));
    sw_pprof_free(job.pprof);
    sw_tracer_free(&job.tracer);
    return sw_reply_of(SW_HTTP_OK, SW_TYPE_PROFILE, &body);
}
