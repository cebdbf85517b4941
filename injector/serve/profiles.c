#include <math.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

#include "analyzers/base/clock.h"
#include "analyzers/base/text.h"
#include "analyzers/formats/export/pprof.h"
#include "analyzers/run/names.h"
#include "injector/serve/history.h"

struct builder {
    struct sw_history *history;
    struct sw_pprof *pprof;
    struct sw_tracer tracer; /* freed with the builder, or the traces of CPU samples would pile up */
    bool is_span;
    uint64_t from_ns, to_ns;
};

static void take(struct builder *builder, enum sw_series series, const struct sw_trace *trace, double weight,
                 double count)
{
    struct sw_kept_sample sample = {.trace = trace, .weight = weight, .count = count};
    (series == SW_SERIES_ALLOC ? sw_pprof_take_allocated : sw_pprof_take)(builder->pprof, &sample);
}

static void add_span(struct builder *builder, enum sw_series series)
{
    struct sw_map traces = {0}; /* by stack */
    SW_EACH(sample, &builder->history->series[series].recent) {
        if (sample->time_ns <= builder->from_ns || sample->time_ns > builder->to_ns)
            continue;
        uint64_t *known = sw_map_at(&traces, sample->stack);
        if (!*known)
            *known = sw_trace_of(&builder->tracer, builder->history->recording, sample->stack)->index + 1;
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a known trace is one of the tracer's
        take(builder, series, builder->tracer.traces.items[*known - 1], (double)sample->weight,
             sample->count);
    }
    sw_map_free(&traces);
}

/* Scrapers subtract one total from the next, so each is rounded by itself, and never falls. */
static void add_totals(struct builder *builder, enum sw_series series)
{
    const struct sw_series_history *kept = &builder->history->series[series];
    for (size_t i = 0; i < kept->totals.count; i++)
        if (kept->totals.items[i].count > 0)
            take(builder, series, builder->history->tracer.traces.items[i], kept->totals.items[i].weight,
                 round(kept->totals.items[i].count));
}

static void add_series(struct builder *builder, enum sw_series series)
{
    (builder->is_span ? add_span : add_totals)(builder, series);
}

static void add_live_memory(struct builder *builder, uint64_t now_ns)
{
    const struct sw_recording *recording = builder->history->recording;
    const struct sw_heap_row *rows = recording->heap.rows;
    for (size_t i = 0; i < recording->heap.row_count; i++)
        sw_pprof_take(builder->pprof, &(struct sw_kept_sample){
                                          .trace = sw_trace_of(&builder->tracer, recording, rows[i].stack),
                                          .weight = (double)rows[i].bytes,
                                          .count = (double)rows[i].blocks});
    if (recording->heap.head)
        sw_pprof_remark(
            builder->pprof,
            sw_format("live memory as of the latest snapshot, %s ago",
                      sw_format_duration((double)(now_ns - MIN(recording->heap.time_ns, now_ns))).text));
}

static void add_profile(struct builder *builder, enum sw_served profile, uint64_t now_ns)
{
    if (profile == SW_SERVED_CPU) {
        add_span(builder, SW_SERIES_CPU);
    } else if (profile == SW_SERVED_MUTEX) {
        add_series(builder, SW_SERIES_LOCK);
        sw_pprof_remark(builder->pprof, sw_copy_text("counts and times are estimated from sampled waits"));
    } else {
        add_live_memory(builder, now_ns);
    }
    if (profile != SW_SERVED_ALLOCS)
        return;
    if (builder->history->series[SW_SERIES_ALLOC].totals.count) {
        sw_pprof_show_allocated(builder->pprof);
        add_series(builder, SW_SERIES_ALLOC);
    }
    sw_pprof_remark(builder->pprof,
                    sw_copy_text("allocations are recorded only while alloc is profiled or captured"));
}

static void choose_span(struct builder *builder, const struct sw_profile_job *job, uint64_t now_ns)
{
    const struct sw_recording *recording = builder->history->recording;
    builder->from_ns = builder->to_ns = now_ns;
    if (!builder->is_span)
        return;
    uint64_t to_ns = job->from_ns + job->span_ns, missing_ns = to_ns - MIN(recording->last_ns, to_ns);
    uint64_t back_ns = recording->finished ? 0 : MIN(missing_ns, sw_history_lag_ns(builder->history));
    builder->from_ns = MAX(job->from_ns - MIN(back_ns, job->from_ns), recording->process.started_ns);
    builder->to_ns = MAX(to_ns - (recording->finished ? missing_ns : back_ns), builder->from_ns);
}

struct sw_reply sw_history_profile(struct sw_history *history, const struct sw_profile_job *job,
                                   uint64_t now_ns)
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

    struct sw_profile_kind kind = sw_profile_kind_at((int)events[job->profile]);
    struct builder builder = {.history = history,
                              .pprof = sw_pprof_new(&kind, false),
                              .tracer.symbols = history->tracer.symbols,
                              .is_span = job->span_ns != 0};
    choose_span(&builder, job, now_ns);
    add_profile(&builder, job->profile, now_ns);
    sw_pprof_end_recording(builder.pprof, recording, builder.from_ns, builder.to_ns);
    /* The wall clock may have been set since the process began. Parca takes a duration to mean a delta. */
    uint64_t wall_ns = sw_clock_read_ns(CLOCK_REALTIME);
    sw_pprof_set_time(builder.pprof, wall_ns - (now_ns - builder.from_ns),
                      job->profile == SW_SERVED_HEAP ? 0 : builder.to_ns - builder.from_ns);

    struct sw_buffer body;
    sw_pprof_write(builder.pprof, sw_buffer_open(&body));
    sw_pprof_free(builder.pprof);
    sw_tracer_free(&builder.tracer);
    return sw_reply_of(SW_HTTP_OK, SW_TYPE_PROFILE, &body);
}
