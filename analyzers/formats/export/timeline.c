#include "analyzers/formats/export/timeline.h"

#include <stdlib.h>
#include <string.h>

#include "analyzers/base/memory.h"
#include "analyzers/diagnose/render/diagnose.h"
#include "analyzers/diagnose/render/report.h"
#include "analyzers/profile/pauses.h"
#include "analyzers/run/incidents.h"
#include "analyzers/run/silent_death.h"

static bool is_share_of_time(const struct sw_counter_info *counter)
{
    return counter->type == SW_TOTAL && counter->unit == SW_UNIT_NS;
}

/* "cpu %", "alloc_bytes/s", "live_bytes (estimate)" */
static char *counter_name(const struct sw_counter_info *counter)
{
    const char *ns = is_share_of_time(counter) ? strstr(counter->name, "_ns") : NULL;
    const char *per = is_share_of_time(counter) ? " %" : "/s";
    return sw_format("%.*s%s%s", (int)(ns ? (size_t)(ns - counter->name) : strlen(counter->name)),
                     counter->name, counter->type == SW_TOTAL ? per : "",
                     counter->estimate ? " (estimate)" : "");
}

static bool ever_moves(const struct sw_recording *recording, enum sw_counter index)
{
    SW_EACH(tick, &recording->ticks)
        if (tick->values[index])
            return true;
    return false;
}

/* A counter that is not ended would seem to go on while other processes do. */
static void end_counter(struct sw_tracks *tracks, const char *name)
{
    const struct sw_recording *recording = tracks->recording;
    bool gone = recording->ending == SW_ENDING_EXIT || recording->ending == SW_ENDING_SIGNAL ||
                recording->ending == SW_ENDING_EXEC;
    if (gone && sw_filter_takes_span(tracks->filter, recording, recording->last_ns, recording->last_ns))
        sw_tracks_counter(tracks, name, recording->last_ns + 1000, 0);
}

/* A viewer holds a value until the next, so a rate goes at the start of the interval that it is of. */
static void add_counter(struct sw_tracks *tracks, enum sw_counter index)
{
    const struct sw_recording *recording = tracks->recording;
    const struct sw_counter_info *counter = &sw_counters[index];
    SW_AUTO_FREE char *name = counter_name(counter);
    uint64_t before_ns = recording->process.started_ns;
    uint64_t before = 0;
    bool before_is_known = !(recording->process.head.flags & SW_PROCESS_ATTACHED);
    SW_EACH(tick, &recording->ticks) {
        uint64_t value = tick->values[index];
        uint64_t time_ns = counter->type == SW_GAUGE ? tick->time_ns : before_ns;
        bool shown = sw_filter_takes_span(tracks->filter, recording, time_ns, tick->time_ns);
        if (shown && counter->type == SW_GAUGE) {
            sw_tracks_counter(tracks, name, time_ns, (double)value);
        } else if (shown && before_is_known && tick->time_ns > before_ns && value >= before) {
            double per_ns = (double)(value - before) / (double)(tick->time_ns - before_ns);
            sw_tracks_counter(tracks, name, time_ns, per_ns * (is_share_of_time(counter) ? 100 : 1e9));
        }
        before_ns = tick->time_ns;
        before = value;
        before_is_known = true;
    }
    end_counter(tracks, name);
}

/* "jobs/s", "queue_length", "request.mean ms", "request.p99 ms (estimate)", "request.count/s" */
static void add_meter(void *context, const struct sw_meter_series *series)
{
    struct sw_tracks *tracks = context;
    const struct sw_recording *recording = tracks->recording;
    bool is_duration = series->unit == SW_UNIT_NS;
    SW_AUTO_FREE char *name = sw_format(
        "%s%s%s%s%s", series->meter->name, is_duration && !*series->part ? ".mean" : series->part,
        is_duration ? " ms" : "", series->is_rate ? "/s" : "", series->is_estimate ? " (estimate)" : "");
    uint64_t before_ns = recording->process.started_ns;
    for (size_t i = 0; i < recording->ticks.count; i++) {
        uint64_t end_ns = recording->ticks.items[i].time_ns;
        uint64_t time_ns = series->meter->type == SW_METER_GAUGE ? end_ns : before_ns;
        if (sw_filter_takes_span(tracks->filter, recording, time_ns, end_ns))
            sw_tracks_exact_counter(tracks, name, time_ns, series->values[i] / (is_duration ? 1e6 : 1));
        before_ns = end_ns;
    }
    end_counter(tracks, name);
}

static void add_pause(struct sw_tracks *tracks, const struct sw_pause_row *row)
{
    json_t *args = sw_pause_json(tracks->recording, row);
    struct sw_pause_phrase phrase = sw_pause_phrase_of(row);
    const char *cause = phrase.label;
    char *name = json_is_true(json_object_get(args, "exact"))
                     ? sw_format("pause: %s", cause)
                     : sw_format("pause: %s, %s within this span", cause,
                                 sw_format_duration((double)row->length_ns).text);
    sw_tracks_slice(tracks, (struct sw_slice){.track = SW_TRACK_PAUSES,
                                              .from_ns = row->start_ns,
                                              .to_ns = row->start_ns + row->span_ns,
                                              .category = "pause",
                                              .name = name,
                                              .args = args});
}

static struct sw_slice slice_of_incident(const struct sw_diagnosis *diagnosis, uint64_t from_ns,
                                         uint64_t to_ns)
{
    static const char *const shown[] = {"kind", "status", "summary", "blame", "trigger", NULL};
    json_t *args = json_object();
    sw_diagnosis_add_members(args, diagnosis, shown);
    SW_AUTO_FREE char *summary = sw_text_safe(diagnosis->summary, SW_TEXT_PLAIN);
    char *name = sw_format("%s incident: %s", sw_incidents[diagnosis->kind].name, summary);
    return (struct sw_slice){.track = SW_TRACK_INCIDENTS,
                             .from_ns = from_ns,
                             .to_ns = to_ns,
                             .category = "incident",
                             .name = name,
                             .args = args};
}

static void add_incident(struct sw_tracks *tracks, struct sw_tracer *tracer,
                         const struct sw_incident *incident)
{
    const struct sw_recording *recording = tracks->recording;
    struct sw_incident capture;
    if (sw_judge_incident(tracer->symbols, NULL, recording, incident, false, &capture) != SW_OUTCOME_COUNTS)
        return;
    SW_AUTO_FREE char *patterns = sw_patterns_for(NULL, recording, incident);
    struct sw_diagnosis diagnosis = sw_diagnose(tracer->symbols, recording, &capture, patterns, NULL);
    uint64_t from_ns = capture.head.began_ns ? capture.head.began_ns : capture.head.tripped_ns;
    uint64_t to_ns = diagnosis.status == SW_STATUS_ONGOING ? recording->last_ns : capture.changed_ns;
    sw_tracks_slice(tracks, slice_of_incident(&diagnosis, from_ns, to_ns));
    sw_diagnosis_free(&diagnosis);
    sw_timeline_add_seen_waits(tracks, tracer, &capture);
}

static void add_silent_death(struct sw_tracks *tracks, struct sw_tracer *tracer)
{
    const struct sw_recording *recording = tracks->recording;
    struct sw_incident death, capture;
    json_t *sent;
    if (!sw_find_death(recording, &death, &sent))
        return;
    if (sw_judge_incident(tracer->symbols, NULL, recording, &death, false, &capture) == SW_OUTCOME_COUNTS) {
        SW_AUTO_FREE char *patterns = sw_patterns_for(NULL, recording, &death);
        struct sw_diagnosis diagnosis = sw_diagnose(tracer->symbols, recording, &capture, patterns, sent);
        struct sw_slice slice = slice_of_incident(&diagnosis, 0, recording->last_ns);
        json_object_del(slice.args, "trigger"); /* no rule tripped */
        sw_tracks_instant(tracks, slice);
        sw_diagnosis_free(&diagnosis);
    }
    json_decref(sent);
}

/* NULL while it runs. */
static char *ending_text(const struct sw_recording *recording)
{
    switch (recording->ending) {
    case SW_ENDING_EXIT:
        return sw_format("exited with status %d", recording->end_status);
    case SW_ENDING_SIGNAL:
        return sw_format("died of signal %d", recording->end_status);
    case SW_ENDING_EXEC:
        return sw_copy_text("called exec");
    case SW_ENDING_AGENT_OFF:
    case SW_ENDING_DETACHED:
        return sw_copy_text("went on unwatched");
    case SW_ENDING_UNKNOWN:
        return sw_copy_text("last record: killed after this, or the rest is lost");
    default:
        return NULL;
    }
}

void sw_timeline_add(struct sw_tracks *tracks, struct sw_tracer *tracer, const struct sw_recording *recording,
                     const struct sw_profile_kind *sampled)
{
    sw_tracks_begin_process(tracks, recording, tracer->filter);
    for (enum sw_counter index = 0; index < SW_COUNTER_COUNT; index++)
        if (ever_moves(recording, index))
            add_counter(tracks, index);
    sw_meters_each_series(recording, add_meter, tracks);
    SW_EACH(row, &recording->pauses)
        add_pause(tracks, row);
    SW_EACH(incident, &recording->incidents)
        add_incident(tracks, tracer, incident);
    add_silent_death(tracks, tracer);
    struct sw_timeline_calls *calls = sw_timeline_add_calls(tracks, tracer);
    sw_timeline_add_samples(tracks, tracer, calls, sampled);
    char *ending = ending_text(recording);
    if (ending)
        sw_tracks_instant(tracks, (struct sw_slice){.track = recording->process.head.pid,
                                                    .to_ns = recording->last_ns,
                                                    .category = "process",
                                                    .name = ending});
    sw_tracks_end_process(tracks);
    sw_timeline_calls_free(calls);
}
