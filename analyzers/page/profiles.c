/* A process's whole-run profiles, with the times and threads that the heat map and flame graph need. */
#include <stdlib.h>

#include "analyzers/page/parts.h"
#include "analyzers/page/stacks.h"
#include "analyzers/profile/filter.h"
#include "analyzers/profile/sample_sums.h"
#include "analyzers/profile/whole_run.h"
#include "analyzers/read/regions.h"
#include "analyzers/read/words.h"

#define SLOT_MS 10
#define MAX_HEAT_MAP_MS 3600000
#define MAX_THREADS 64

struct gathering {
    struct sw_tracer *tracer;
    const struct sw_recording *recording;
    struct sw_page_stacks stacks;
    struct sw_map trace_of_stack, thread_of_tid;
    json_t *threads; /* the first stands for all that have no place of their own */
};

static uint32_t thread_number(struct gathering *all, uint32_t tid)
{
    uint64_t *number = sw_map_at(&all->thread_of_tid, tid);
    if (!*number && tid && json_array_size(all->threads) <= MAX_THREADS) {
        const struct sw_recorded_thread *thread = sw_recording_thread(all->recording, tid);
        struct sw_words label = sw_thread_label(thread ? thread->name : "thread", tid, SW_LABEL_IN_LIST);
        *number = json_array_size(all->threads);
        json_array_append_new(all->threads, sw_json_text(label.text));
    }
    return (uint32_t)*number;
}

static const struct sw_trace *trace_of(struct gathering *all, const struct sw_sample_row *sample)
{
    uint64_t *known = sw_map_at(&all->trace_of_stack, (uint64_t)sample->flags << 32 | sample->stack);
    if (!*known)
        *known = sw_trace_of_sample(all->tracer, all->recording, sample)->index + 1;
    return all->tracer->traces.items[*known - 1];
}

static int64_t ms_into(const struct sw_recording *recording, uint64_t time_ns)
{
    uint64_t started_ns = recording->process.started_ns;
    return time_ns > started_ns ? (int64_t)((time_ns - started_ns) / 1000000) : 0;
}

static void weigh(struct gathering *all, const struct sw_sample_row *sample, int64_t time_ms, size_t stride)
{
    const struct sw_trace *trace = trace_of(all, sample);
    if (trace->filtered)
        return;
    struct sw_page_row row = {time_ms, sw_page_node_of(&all->stacks, trace), thread_number(all, sample->tid)};
    sw_page_weigh(&all->stacks.rows, row, (double)sample->weight * (double)stride);
}

/* Newest first, so that it is the oldest samples that lose their times when rows run out. Returns the time
 * from which all samples have theirs. */
static int64_t add_samples(struct gathering *all, enum sw_event event, size_t stride, size_t max_rows)
{
    const sw_sample_list *samples = &all->recording->samples[event];
    int64_t timed_from_ms = ms_into(all->recording, all->recording->last_ns) - MAX_HEAT_MAP_MS;
    struct sw_sample_sums untimed = {0};
    for (size_t skipped = 0; skipped < samples->count; skipped += stride) {
        const struct sw_sample_row *sample = &samples->items[samples->count - 1 - skipped];
        if (!sw_regions_hold(all->recording, sample) ||
            !sw_filter_takes_span(all->tracer->filter, all->recording, sample->time_ns, sample->time_ns) ||
            !sw_filter_takes_thread(all->tracer->filter, all->recording, sample->tid))
            continue;
        int64_t time_ms = ms_into(all->recording, sample->time_ns) / SLOT_MS * SLOT_MS;
        size_t rows = all->stacks.rows.values.count;
        if (rows >= max_rows && time_ms >= timed_from_ms)
            timed_from_ms = time_ms + SLOT_MS;
        if (time_ms >= timed_from_ms)
            weigh(all, sample, time_ms, stride);
        else
            sw_sample_sums_add(&untimed, sample);
    }
    SW_EACH(sum, &untimed.rows)
        weigh(all, sum, SW_PAGE_UNTIMED, stride);
    sw_sample_sums_free(&untimed);
    return timed_from_ms > 0 ? timed_from_ms : 0;
}

/* Returns the profile, which belongs to the list; NULL if it is empty. */
static json_t *add_profile(json_t *list, struct sw_page_stacks *stacks, struct sw_profile_kind kind,
                           const struct sw_page_detail *detail)
{
    bool empty = !stacks->rows.values.count;
    json_t *profile = sw_page_stacks_finish(stacks, detail->nodes);
    sw_json_set_text(profile, "name", kind.info.name);
    sw_json_set_text(profile, "help", kind.page_help ? kind.page_help : kind.info.help);
    sw_json_set_text(profile, "unit", sw_unit_name(kind.info.unit));
    if (!empty)
        json_array_append(list, profile);
    json_decref(profile);
    return empty ? NULL : profile;
}

static void add_event(json_t *list, struct sw_tracer *tracer, const struct sw_recording *recording,
                      enum sw_event event, const struct sw_page_detail *detail)
{
    size_t count = recording->samples[event].count;
    if (!count || sw_sampled_only_on_request(recording, event))
        return;
    struct sw_profile_kind kind = event < SW_EVENT_COUNT
                                      ? sw_profile_kind_at((int)event)
                                      : sw_profile_kind_of_named(recording->event_names[event]);
    bool has_times = !sw_event_traits(event)->is_summed;
    size_t stride = (count - 1) / detail->samples + 1;
    struct gathering all = {tracer, recording, .threads = json_pack("[s]", "other threads")};
    int64_t timed_from_ms = add_samples(&all, event, stride, has_times ? detail->rows : 0);
    json_t *profile = add_profile(list, &all.stacks, kind, detail);
    if (profile) {
        json_object_set(profile, "threads", all.threads);
        sw_json_set_text(profile, "counted", "events");
        sw_json_set_number(profile, "stride", (double)stride);
        if (has_times)
            sw_json_set_number(profile, "timedFromMs", (double)timed_from_ms);
    }
    json_decref(all.threads);
    sw_map_free(&all.trace_of_stack);
    sw_map_free(&all.thread_of_tid);
}

/* Returns the same as add_profile. */
static json_t *add_snapshot(json_t *list, struct sw_tracer *tracer, const struct sw_recording *recording,
                            struct sw_profile_kind kind, const struct sw_page_detail *detail)
{
    struct sw_profile profile = {.by_weight = true};
    sw_profile_add_recording(&profile, tracer, recording, &kind);
    struct sw_page_stacks stacks = {0};
    sw_page_weigh_profile(&stacks, &stacks.rows, &profile);
    sw_profile_free(&profile);
    return add_profile(list, &stacks, kind, detail);
}

static void add_snapshots(json_t *list, struct sw_tracer *tracer, const struct sw_recording *recording,
                          const struct sw_page_detail *detail)
{
    json_t *heap = add_snapshot(list, tracer, recording, sw_profile_kind_at(SW_EVENT_HEAP), detail);
    if (heap)
        json_object_set_new(heap, "estimate", json_boolean(!recording->peak.head));
    add_snapshot(list, tracer, recording, sw_profile_kind_at(SW_PROFILE_PEAK), detail);
}

json_t *sw_page_profiles(struct sw_tracer *tracer, const struct sw_recording *recording,
                         const struct sw_page_detail *detail)
{
    json_t *list = json_array();
    for (enum sw_event event = 0; event < SW_EVENT_LIMIT; event++)
        if (event == SW_EVENT_HEAP)
            add_snapshots(list, tracer, recording, detail);
        else if (event < SW_EVENT_COUNT || recording->event_names[event])
            add_event(list, tracer, recording, event, detail);
    return list;
}
