/* What goes on the tracks of threads: samples and waits. */
#include <math.h>
#include <stdlib.h>

#include "agent/abi/sample_labels.h"
#include "analyzers/base/text.h"
#include "analyzers/formats/export/timeline.h"
#include "analyzers/read/words.h"

/* How closely blocked time must fill the gap between two wall samples for the gap to be a wait. */
#define SOLID_WITHIN 0.05

typedef SW_ARRAY(struct sw_kept_sample) sample_list;

static void collect(void *context, const struct sw_kept_sample *sample)
{
    sample_list *samples = context;
    *SW_PUSH(samples) = *sample;
}

static int by_thread_and_time(const void *left, const void *right)
{
    const struct sw_kept_sample *a = left;
    const struct sw_kept_sample *b = right;
    return a->tid != b->tid ? SW_COMPARE(a->tid, b->tid) : SW_COMPARE(a->time_ns, b->time_ns);
}

/* Free the items. */
static sample_list samples_of(const struct sw_tracks *tracks, struct sw_tracer *tracer,
                              struct sw_profile_kind kind)
{
    sample_list samples = {0};
    struct sw_profile profile = {.on_sample = collect, .context = &samples};
    sw_profile_add_recording(&profile, tracer, tracks->recording, &kind);
    sw_profile_free(&profile);
    SW_SORT(&samples, by_thread_and_time);
    return samples;
}

/* Named "WHAT in FUNCTION", with the stack and `unit` among its arguments. It ends at the sample's time. */
struct sw_slice sw_timeline_slice_of(const struct sw_kept_sample *sample, const char *category,
                                     const char *what, const char *unit)
{
    const struct sw_trace *trace = sample->trace;
    struct sw_buffer buffer;
    FILE *out = sw_buffer_open(&buffer);
    for (size_t depth = trace->depth; depth-- > 0;) {
        sw_text_write(out, trace->frames[depth].function->name, SW_TEXT_FOLDED);
        fputs(depth ? ";" : "", out);
    }
    char *stack = sw_buffer_close(&buffer);
    json_t *args = json_pack("{so ss}", unit, sw_json_number(sample->weight), "stack", stack);
    free(stack);
    return (struct sw_slice){.track = sample->tid,
                             .to_ns = sample->time_ns,
                             .category = category,
                             .name = sw_format("%s in %s", what, sw_trace_owner(trace)->function->name),
                             .args = args};
}

static void add_ending_wait(struct sw_tracks *tracks, struct sw_slice slice, double length_ns)
{
    slice.from_ns = length_ns < (double)slice.to_ns ? slice.to_ns - (uint64_t)length_ns : UINT64_MAX;
    sw_tracks_slice(tracks, slice);
}

/* A sample is one timed call, weighed for the calls that it stands for. */
static void add_io_calls(struct sw_tracks *tracks, struct sw_tracer *tracer,
                         const struct sw_timeline_calls *calls)
{
    sample_list samples = samples_of(tracks, tracer, sw_profile_kind_at(SW_EVENT_IO));
    SW_EACH(sample, &samples) {
        sample->weight /= sample->count;
        if (sw_timeline_shows_call(calls, sample))
            continue;
        struct sw_slice slice = sw_timeline_slice_of(sample, "wait,io", "I/O", "nanoseconds");
        sw_json_set_number(slice.args, "stands_for_calls", sample->count);
        add_ending_wait(tracks, slice, sample->weight);
    }
    free(samples.items);
}

/* Lock samples are sums over an interval, so no single wait's start is known. */
static void add_lock_sums(struct sw_tracks *tracks, struct sw_tracer *tracer)
{
    sample_list samples = samples_of(tracks, tracer, sw_profile_kind_at(SW_EVENT_LOCK));
    SW_EACH(sample, &samples) {
        struct sw_slice sum = sw_timeline_slice_of(sample, "wait,lock", "lock waits", "nanoseconds");
        sw_json_set_number(sum.args, "waits", sample->count);
        sw_tracks_instant(tracks, sum);
    }
    free(samples.items);
}

struct stretch {
    struct sw_kept_sample sum; /* its trace is NULL while there is none */
    uint64_t from_ns;
};

static void end_stretch(struct sw_tracks *tracks, struct stretch *stretch)
{
    if (!stretch->sum.trace)
        return;
    struct sw_slice slice = sw_timeline_slice_of(&stretch->sum, "wait,blocked", "blocked", "nanoseconds");
    slice.from_ns = stretch->from_ns;
    sw_tracks_slice(tracks, slice);
    stretch->sum.trace = NULL;
}

/* A sample says how long its thread was blocked since `since_ns`, but not when, unless that was throughout.
 */
static void add_blocked(struct sw_tracks *tracks, struct stretch *stretch,
                        const struct sw_kept_sample *sample, uint64_t since_ns)
{
    double gap_ns = (double)sample->time_ns - (double)since_ns;
    if (fabs(sample->weight - gap_ns) > SOLID_WITHIN * gap_ns) {
        sw_tracks_instant(tracks,
                          sw_timeline_slice_of(sample, "wait,blocked", "blocked at times", "nanoseconds"));
    } else if (stretch->sum.trace == sample->trace && stretch->sum.tid == sample->tid &&
               stretch->sum.time_ns == since_ns) {
        stretch->sum.time_ns = sample->time_ns;
        stretch->sum.weight += sample->weight;
    } else {
        end_stretch(tracks, stretch);
        *stretch = (struct stretch){*sample, since_ns};
    }
}

static void add_blocked_stretches(struct sw_tracks *tracks, struct sw_tracer *tracer)
{
    sample_list samples = samples_of(tracks, tracer, sw_profile_kind_at(SW_EVENT_WALL));
    struct stretch stretch = {0};
    uint64_t since_ns = 0;
    SW_EACH(sample, &samples) {
        if (sample == samples.items || sample->tid != sample[-1].tid) {
            const struct sw_recorded_thread *thread = sw_recording_thread(tracks->recording, sample->tid);
            since_ns = thread ? thread->started_ns : 0;
        } else if (sample->time_ns != sample[-1].time_ns) {
            since_ns = sample[-1].time_ns;
        }
        if (sample->label == SW_LABEL_BLOCKED)
            add_blocked(tracks, &stretch, sample, since_ns);
    }
    end_stretch(tracks, &stretch);
    free(samples.items);
}

void sw_timeline_add_samples(struct sw_tracks *tracks, struct sw_tracer *tracer,
                             const struct sw_timeline_calls *calls, const struct sw_profile_kind *sampled)
{
    add_io_calls(tracks, tracer, calls);
    add_lock_sums(tracks, tracer);
    add_blocked_stretches(tracks, tracer);
    bool is_shown = sw_event_traits(sampled->event)->has_track;
    struct sw_profile_kind kind = is_shown ? sw_profile_kind_at(SW_EVENT_CPU) : *sampled;
    sample_list samples = samples_of(tracks, tracer, kind);
    SW_EACH(sample, &samples)
        sw_tracks_instant(
            tracks, sw_timeline_slice_of(sample, "sample", kind.info.name, sw_unit_name(kind.info.unit)));
    free(samples.items);
}

/* A slow call that has returned is reported later. Its start is known only if it was the incident's first. */
static void add_seen_wait(struct sw_tracks *tracks, const struct sw_incident *incident,
                          const struct sw_kept_sample *wait, const struct sw_thread_state_row *row)
{
    const struct sw_evidence *evidence = sw_incident_evidence(incident, SW_RECORD_IO_CALL, NULL);
    const struct sw_io_call_head *call = evidence ? evidence->head : NULL;
    unsigned kind = call ? call->wait_kind : row->wait_kind;
    const char *name = sw_wait_words(kind).name;
    char *what = name ? sw_format("%s wait", name) : sw_copy_text("wait");
    bool goes_on = !call || call->flags & SW_IO_STILL_BLOCKED;
    struct sw_slice slice =
        sw_timeline_slice_of(wait, SW_IS_LOCK_WAIT(kind) ? "wait,lock" : "wait", what, "nanoseconds");
    free(what);
    json_object_set_new(slice.args, "at_least",
                        json_boolean(goes_on || row->flags & SW_STATE_WAITED_AT_LEAST));
    if (row->owner)
        sw_json_set_number(slice.args, "waits_for_tid", row->owner);
    if (call) {
        SW_AUTO_FREE char *target = sw_format("%.*s", (int)sizeof call->target, call->target);
        sw_json_set_text(slice.args, "target", target);
        slice.category = "wait,io";
    }
    if (goes_on) {
        add_ending_wait(tracks, slice, wait->weight);
    } else if (call->calls == 1) {
        slice.from_ns = incident->head.began_ns;
        slice.to_ns = slice.from_ns + row->waited_ns;
        sw_tracks_slice(tracks, slice);
    } else {
        sw_tracks_instant(tracks, slice);
    }
}

void sw_timeline_add_seen_waits(struct sw_tracks *tracks, struct sw_tracer *tracer,
                                const struct sw_incident *incident)
{
    if (sw_incident_evidence(incident, SW_RECORD_LOOP, NULL)) /* its times are estimated sums */
        return;
    const struct sw_evidence *states = NULL;
    while ((states = sw_incident_evidence(incident, SW_RECORD_THREAD_STATES, states))) {
        const struct sw_thread_state_row *rows = states->rows;
        for (size_t i = 0; i < states->row_count; i++) {
            if (!rows[i].waited_ns)
                continue;
            struct sw_kept_sample wait = {.trace = sw_trace_of(tracer, tracks->recording, rows[i].stack),
                                          .time_ns = states->time_ns,
                                          .tid = rows[i].tid,
                                          .weight = (double)rows[i].waited_ns};
            if (!wait.trace->filtered)
                add_seen_wait(tracks, incident, &wait, &rows[i]);
        }
    }
}
