#include "analyzers/formats/export/tracks.h"

#include <stdlib.h>

#include "analyzers/profile/meters.h"
#include "analyzers/profile/pauses.h"
#include "analyzers/read/words.h"

/* Exact slices are placed to within this part of a microsecond, which a double holds without rounding. */
#define TICKS_PER_US 32

/* Linux has no id this high. */
#define FIRST_SPARE_ID 5000000U

void sw_tracks_open(struct sw_tracks *tracks)
{
    fprintf(tracks->out,
            "{\"displayTimeUnit\":\"ms\",\"otherData\":{\"began\":\"%s\",\"began_unix_us\":%llu},"
            "\"traceEvents\":[",
            sw_format_time(tracks->origin_ns).text, (unsigned long long)tracks->origin_ns / 1000);
}

void sw_tracks_close(struct sw_tracks *tracks)
{
    fputs("\n]}\n", tracks->out);
    sw_map_free(&tracks->used_ids);
    free(tracks->slices.items);
}

/* What began before the recording is cut off there. */
static json_int_t ticks(const struct sw_tracks *tracks, uint64_t time_ns)
{
    uint64_t started_ns = tracks->recording->process.started_ns;
    uint64_t realtime_ns =
        sw_recording_realtime(tracks->recording, time_ns > started_ns ? time_ns : started_ns);
    uint64_t ns = realtime_ns > tracks->origin_ns ? realtime_ns - tracks->origin_ns : 0;
    return (json_int_t)(ns / 1000) * TICKS_PER_US + (json_int_t)(ns % 1000) * TICKS_PER_US / 1000;
}

/* Whole, so that no reader's rounding makes neighbours overlap. */
static json_int_t microseconds(const struct sw_tracks *tracks, uint64_t time_ns)
{
    return ticks(tracks, time_ns) / TICKS_PER_US;
}

static json_t *ticks_json(json_int_t count)
{
    return count % TICKS_PER_US ? json_real((double)count / TICKS_PER_US)
                                : json_integer(count / TICKS_PER_US);
}

static json_t *new_event(const struct sw_tracks *tracks, const char *phase, const char *name, uint32_t tid,
                         json_int_t time_us)
{
    return json_pack("{ss so sI sI sI}", "ph", phase, "name", sw_json_text(name), "pid",
                     (json_int_t)tracks->pid, "tid", (json_int_t)tid, "ts", time_us);
}

static void write_event(struct sw_tracks *tracks, json_t *event, json_t *args)
{
    json_object_set_new(event, "args", args ? args : json_object());
    fputs(tracks->events++ ? ",\n" : "\n", tracks->out);
    json_dumpf(event, tracks->out,
               JSON_COMPACT |
                   (json_object_get(event, "dur") ? JSON_REAL_PRECISION(17U) : JSON_REAL_PRECISION(15U)));
    json_decref(event);
}

static void write_name(struct sw_tracks *tracks, const char *what, uint32_t tid, char *name)
{
    write_event(tracks, new_event(tracks, "M", what, tid, 0), json_pack("{so}", "name", sw_json_text(name)));
    free(name);
}

/* The real id, unless there is none or another process of the trace has had it. */
static uint32_t claim_id(struct sw_tracks *tracks, uint64_t wanted)
{
    if (!wanted || wanted >= FIRST_SPARE_ID || sw_map_get(&tracks->used_ids, wanted))
        return FIRST_SPARE_ID + tracks->spare_ids++;
    *sw_map_at(&tracks->used_ids, wanted) = 1;
    return (uint32_t)wanted;
}

static char *track_name(const struct sw_tracks *tracks, uint64_t track, uint32_t id)
{
    if (track == SW_TRACK_INCIDENTS || track == SW_TRACK_PAUSES)
        return sw_copy_text(track == SW_TRACK_PAUSES ? "pauses" : "incidents");
    if (!track)
        return sw_copy_text("other threads");
    const struct sw_recorded_thread *thread = sw_recording_thread(tracks->recording, (uint32_t)track);
    const char *name = thread && *thread->name ? thread->name : "thread";
    return sw_copy_text(id == track ? name : sw_thread_label(name, (uint32_t)track, SW_LABEL_IN_LIST).text);
}

static uint32_t id_of(struct sw_tracks *tracks, uint64_t track)
{
    uint64_t *id = sw_map_at(&tracks->ids_by_track, track);
    if (!*id) {
        *id = track && track == tracks->recording->process.head.pid ? tracks->pid : claim_id(tracks, track);
        write_name(tracks, "thread_name", (uint32_t)*id, track_name(tracks, track, (uint32_t)*id));
    }
    return (uint32_t)*id;
}

void sw_tracks_begin_process(struct sw_tracks *tracks, const struct sw_recording *recording,
                             const struct sw_filter *filter)
{
    const struct sw_process *process = &recording->process;
    tracks->recording = recording;
    tracks->filter = filter;
    tracks->pid = claim_id(tracks, process->head.pid);
    write_name(tracks, "process_name", tracks->pid,
               process->head.pid
                   ? sw_format("%s (pid %u on %s)", process->program, process->head.pid, process->host)
                   : sw_copy_text(recording->path));
    SW_EACH(thread, &recording->threads)
        if (sw_filter_takes_thread(filter, recording, thread->tid))
            id_of(tracks, thread->tid);
}

/* Frees what the filter leaves out. */
static bool passes(const struct sw_tracks *tracks, struct sw_slice *slice)
{
    if (sw_filter_takes_span(tracks->filter, tracks->recording, slice->from_ns, slice->to_ns) &&
        (slice->track > UINT32_MAX ||
         sw_filter_takes_thread(tracks->filter, tracks->recording, (uint32_t)slice->track)))
        return true;
    free(slice->name);
    json_decref(slice->args);
    return false;
}

void sw_tracks_slice(struct sw_tracks *tracks, struct sw_slice slice)
{
    if (slice.from_ns > slice.to_ns)
        sw_tracks_instant(tracks, slice);
    else if (passes(tracks, &slice))
        *SW_PUSH(&tracks->slices) = slice;
}

void sw_tracks_instant(struct sw_tracks *tracks, struct sw_slice moment)
{
    moment.from_ns = moment.to_ns;
    if (!passes(tracks, &moment))
        return;
    json_t *event =
        new_event(tracks, "i", moment.name, id_of(tracks, moment.track), microseconds(tracks, moment.to_ns));
    sw_json_set_text(event, "cat", moment.category);
    sw_json_set_text(event, "s", "t");
    write_event(tracks, event, moment.args);
    free(moment.name);
}

static void write_counter(struct sw_tracks *tracks, const char *name, uint64_t time_ns, json_t *value)
{
    json_t *event = new_event(tracks, "C", name, tracks->pid, microseconds(tracks, time_ns));
    sw_json_set_text(event, "cat", "counter");
    write_event(tracks, event, json_pack("{so}", "value", value));
}

void sw_tracks_counter(struct sw_tracks *tracks, const char *name, uint64_t time_ns, double value)
{
    write_counter(tracks, name, time_ns, sw_json_number(value));
}

void sw_tracks_exact_counter(struct sw_tracks *tracks, const char *name, uint64_t time_ns, double value)
{
    write_counter(tracks, name, time_ns, sw_level_json(value));
}

static int by_track_and_time(const void *left, const void *right)
{
    const struct sw_slice *a = left;
    const struct sw_slice *b = right;
    if (a->track != b->track)
        return SW_COMPARE(a->track, b->track);
    if (!a->describe != !b->describe)
        return a->describe ? -1 : 1;
    return a->from_ns != b->from_ns ? SW_COMPARE(a->from_ns, b->from_ns) : SW_COMPARE(b->to_ns, a->to_ns);
}

struct lane {
    uint32_t id;
    json_int_t busy_until; /* in ticks, as is `from` below */
};
typedef SW_ARRAY(struct lane) lane_list;

static struct lane *free_lane(struct sw_tracks *tracks, lane_list *lanes, uint64_t track, json_int_t from)
{
    SW_EACH(lane, lanes)
        if (lane->busy_until <= from)
            return lane;
    struct lane *lane = SW_PUSH(lanes);
    lane->id = lanes->count == 1 ? id_of(tracks, track) : claim_id(tracks, 0);
    if (lanes->count > 1)
        write_name(tracks, "thread_name", lane->id, track_name(tracks, track, lane->id));
    return lane;
}

void sw_tracks_end_process(struct sw_tracks *tracks)
{
    lane_list lanes = {0};
    SW_SORT(&tracks->slices, by_track_and_time);
    SW_EACH(slice, &tracks->slices) {
        if (slice != tracks->slices.items && slice->track != slice[-1].track)
            lanes.count = 0;
        json_int_t step = slice->describe ? 1 : TICKS_PER_US;
        json_int_t from = ticks(tracks, slice->from_ns) / step * step;
        json_int_t to = ticks(tracks, slice->to_ns) / step * step;
        struct lane *lane = free_lane(tracks, &lanes, slice->track, from);
        lane->busy_until = to > from ? to : from;
        if (slice->describe)
            slice->describe(slice);
        json_t *event = new_event(tracks, "X", slice->name, lane->id, 0);
        json_object_set_new(event, "ts", ticks_json(from));
        json_object_set_new(event, "dur", ticks_json(lane->busy_until - from));
        sw_json_set_text(event, "cat", slice->category);
        write_event(tracks, event, slice->args);
        free(slice->name);
    }
    free(lanes.items);
    tracks->slices.count = 0;
    sw_map_free(&tracks->ids_by_track);
    tracks->ids_by_track = (struct sw_map){0};
}
