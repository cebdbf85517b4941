/* Single I/O calls and lock waits as slices. A recording in memory leaves them in its file. */
#include <stdlib.h>
#include <string.h>

#include "analyzers/formats/export/timeline.h"
#include "analyzers/read/words.h"

struct call {
    struct sw_call_row row;
    const char *target; /* or the lock's name; NULL if it has none */
    const struct sw_trace *trace;
};

struct sw_timeline_calls {
    SW_ARRAY(struct call) all; /* in the end, by thread and exit */
    struct sw_interner names;
    struct sw_map blocked; /* by tid and serial, 1 more than its place in `all` */
    char *targets;
    uint64_t targets_size, targets_sequence;
};

static void take_row(struct sw_timeline_calls *calls, struct call call)
{
    uint64_t key = (uint64_t)call.row.tid << 32 | call.row.serial;
    uint64_t place = sw_map_get(&calls->blocked, key);
    if (place) {
        const struct call *earlier = &calls->all.items[place - 1];
        call.target = call.target ? call.target : earlier->target;
        call.row.stack = call.row.stack ? call.row.stack : earlier->row.stack;
        /* An unfinished call is known to have lasted only until it was last seen. */
        if (call.row.phase == SW_CALL_LEFT)
            call.row.exit_ns = earlier->row.exit_ns;
        calls->all.items[place - 1] = call;
    } else {
        if (call.row.phase == SW_CALL_LEFT)
            call.row.exit_ns = call.row.entry_ns;
        *SW_PUSH(&calls->all) = call;
    }
    if (place || call.row.phase == SW_CALL_BLOCKED)
        *sw_map_at(&calls->blocked, key) =
            call.row.phase != SW_CALL_BLOCKED ? 0 : (place ? place : calls->all.count);
}

static void take_calls(struct sw_timeline_calls *calls, struct sw_tracks *tracks,
                       const struct sw_record *record)
{
    uint64_t targets_size = calls->targets_sequence + 1 == record->sequence ? calls->targets_size : 0;
    for (size_t i = 0; i < record->row_count; i++) {
        struct call call = {0};
        sw_record_row(record, i, &call.row);
        if (call.row.target && call.row.target <= targets_size)
            call.target = sw_intern_text(&calls->names, calls->targets + call.row.target - 1);
        take_row(calls, call);
    }
    const struct sw_calls_head *head = record->head;
    if (head->lost_io_calls || head->lost_lock_waits)
        sw_tracks_instant(
            tracks, (struct sw_slice){
                        .track = tracks->recording->process.head.pid,
                        .to_ns = record->time_ns,
                        .category = "loss",
                        .name = sw_copy_text("calls were not recorded"),
                        .args = json_pack("{so so}", "io_calls", sw_json_number((double)head->lost_io_calls),
                                          "lock_waits", sw_json_number((double)head->lost_lock_waits))});
}

/* Stops where the recording in memory does, since later calls may have stacks that it lacks. */
static void read_calls(struct sw_timeline_calls *calls, struct sw_tracks *tracks)
{
    struct sw_reader *reader = sw_reader_open(tracks->recording->path);
    struct sw_record record;
    for (enum sw_read_result result;
         reader && (result = sw_reader_next(reader, &record)) != SW_READ_NOT_YET;) {
        if (result == SW_READ_TRIMMED)
            continue;
        if (result != SW_READ_RECORD || record.time_ns > tracks->recording->last_ns)
            break;
        if (record.kind == SW_RECORD_CALLS)
            take_calls(calls, tracks, &record);
        if (record.kind != SW_RECORD_CALL_TARGETS)
            continue;
        free(calls->targets);
        calls->targets = memcpy(sw_alloc(record.row_count + 1, 1), record.stored_rows, record.row_count);
        calls->targets_size = record.row_count;
        calls->targets_sequence = record.sequence;
    }
    if (reader)
        sw_reader_close(reader);
}

static void describe_result(json_t *args, const struct sw_call_row *row)
{
    static const char *const endings[] = {
        [SW_CALL_BLOCKED] = "still blocked when the recording ended",
        [SW_CALL_LEFT] = "no return was seen",
        [SW_CALL_OUTLASTED] = "still blocked when the capture ended",
    };
    bool returned = row->phase == SW_CALL_RETURNED;
    if (!returned || !row->entry_ns || row->flags & SW_CALL_ENTERED_EARLIER)
        json_object_set_new(args, "at_least", json_true());
    if (!returned)
        sw_json_set_text(args, "end", row->phase < SW_COUNT_OF(endings) ? endings[row->phase] : NULL);
    else if (row->result < 0)
        sw_json_set_text(args, "error", row->result > -4096 ? strerrorname_np((int)-row->result) : NULL);
    else if (!SW_IS_LOCK_WAIT(row->wait_kind))
        sw_json_set_number(args, "result", (double)row->result);
}

static void describe(struct sw_slice *slice)
{
    const struct call *call = slice->subject;
    const struct sw_call_row *row = &call->row;
    bool is_lock = SW_IS_LOCK_WAIT(row->wait_kind);
    char *what = sw_format(is_lock ? "%s wait" : "%s", sw_call_name(row));
    struct sw_kept_sample as_sample = {.trace = call->trace,
                                       .weight = (double)(slice->to_ns - slice->from_ns)};
    struct sw_slice described = sw_timeline_slice_of(&as_sample, slice->category, what, "nanoseconds");
    free(what);
    slice->name = described.name;
    slice->args = described.args;
    if (call->target)
        sw_json_set_text(slice->args, is_lock ? "lock" : "target", call->target);
    if (row->holder)
        sw_json_set_number(slice->args, "waits_for_tid", row->holder);
    if (!is_lock && row->wait_kind != SW_WAIT_OPEN)
        sw_json_set_number(slice->args, "fd", (double)(int64_t)row->object);
    if (row->bytes)
        sw_json_set_number(slice->args, "bytes", (double)row->bytes);
    describe_result(slice->args, row);
}

static const char *name_of_lock(struct sw_timeline_calls *calls, struct sw_tracer *tracer,
                                const struct sw_recording *recording, uint64_t object)
{
    const char *name = sw_symbols_data(tracer->symbols, recording, object);
    char address[24];
    snprintf(address, sizeof address, "0x%llx", SW_FRAME_ADDRESS(object));
    return name ? name : sw_intern_text(&calls->names, address);
}

static int by_thread_and_exit(const void *left, const void *right)
{
    const struct sw_call_row *a = left;
    const struct sw_call_row *b = right;
    return a->tid != b->tid ? SW_COMPARE(a->tid, b->tid) : SW_COMPARE(a->exit_ns, b->exit_ns);
}

struct sw_timeline_calls *sw_timeline_add_calls(struct sw_tracks *tracks, struct sw_tracer *tracer)
{
    const struct sw_recording *recording = tracks->recording;
    struct sw_timeline_calls *calls = sw_alloc(1, sizeof *calls);
    if (recording->process.head.pid)
        read_calls(calls, tracks);
    SW_SORT(&calls->all, by_thread_and_exit);
    SW_EACH(call, &calls->all) {
        const struct sw_call_row *row = &call->row;
        bool is_lock = SW_IS_LOCK_WAIT(row->wait_kind);
        uint64_t to_ns = row->phase == SW_CALL_BLOCKED ? recording->last_ns : row->exit_ns;
        call->trace = sw_trace_of(tracer, recording, row->stack);
        if (call->trace->filtered)
            continue;
        if (is_lock)
            call->target = name_of_lock(calls, tracer, recording, row->object);
        sw_tracks_slice(tracks, (struct sw_slice){
                                    .track = row->tid,
                                    .from_ns = row->entry_ns && row->entry_ns < to_ns ? row->entry_ns : to_ns,
                                    .to_ns = to_ns,
                                    .category = is_lock ? "wait,lock,call" : "wait,io,call",
                                    .describe = describe,
                                    .subject = call});
    }
    return calls;
}

/* A sample is taken just after its call's exit, and has the same length. */
bool sw_timeline_shows_call(const struct sw_timeline_calls *calls, const struct sw_kept_sample *io_sample)
{
    struct sw_call_row key = {.tid = io_sample->tid, .exit_ns = io_sample->time_ns};
    size_t low = 0;
    for (size_t high = calls->all.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (by_thread_and_exit(&calls->all.items[middle], &key) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    const struct sw_call_row *row = low ? &calls->all.items[low - 1].row : NULL;
    return row && row->tid == key.tid && (double)(row->exit_ns - row->entry_ns) == io_sample->weight;
}

void sw_timeline_calls_free(struct sw_timeline_calls *calls)
{
    free(calls->all.items);
    free(calls->targets);
    sw_interner_free(&calls->names);
    sw_map_free(&calls->blocked);
    free(calls);
}
