/* Pairs the entries and exits of I/O calls and lock waits, by the rules in agent/abi/calls.h. */
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "analyzers/library/library.h"
#include "analyzers/read/words.h"

/* A thread is in one call at a time, as a rule, so this is about as many threads. */
#define MAX_OPEN_CALLS 16384

/* An entry that awaits its exit. */
struct open_call {
    struct sw_call_row row;
    uint64_t gaps; /* the stream's, when it was last seen */
    char target[];
};

struct sw_call_state {
    void *open; /* a tree of open_call */
    size_t open_count;
    struct open_call *closed; /* being delivered */
    char *targets;
    size_t targets_size;
    uint64_t targets_sequence;
    uint64_t accounted_for; /* calls that were read, or told of as lost */
};

static struct sw_call_state *state_of(struct sw_stream *stream)
{
    if (!stream->calls)
        stream->calls = sw_alloc(1, sizeof *stream->calls);
    return stream->calls;
}

void sw_calls_free(struct sw_call_state *calls)
{
    if (!calls)
        return;
    tdestroy(calls->open, free);
    free(calls->closed);
    free(calls->targets);
    free(calls);
}

void sw_decode_call_targets(struct sw_stream *stream, const struct sw_record *record)
{
    struct sw_call_state *state = state_of(stream);
    char *targets = sw_copy(record->stored_rows, record->row_count);
    free(state->targets);
    state->targets = targets;
    state->targets_size = record->row_count;
    state->targets_sequence = record->sequence;
}

static void deliver(struct sw_stream *stream, enum selfwatch_event_type type, const struct sw_call_row *row,
                    const char *target, const char *reason)
{
    if (!sw_wants(stream, type))
        return;
    bool is_lock = SW_IS_LOCK_WAIT(row->wait_kind);
    bool is_entry = type == SELFWATCH_EVENT_UNPAIRED_ENTRY || type == SELFWATCH_EVENT_CALL_ENTRY;
    bool is_exit = type == SELFWATCH_EVENT_UNPAIRED_EXIT || type == SELFWATCH_EVENT_CALL_EXIT;
    struct selfwatch_call_event call = {.name = sw_call_name(row),
                                        .is_lock = is_lock,
                                        .entered_earlier = row->flags & SW_CALL_ENTERED_EARLIER,
                                        .serial = row->serial,
                                        .entry_ns = row->entry_ns,
                                        .exit_ns = is_entry ? 0 : row->exit_ns,
                                        .result = is_entry ? 0 : row->result,
                                        .fd = is_lock ? -1 : (int)row->object,
                                        .bytes = row->bytes,
                                        .target = target,
                                        .lock = is_lock ? row->object : 0,
                                        .holder = row->holder,
                                        .reason = reason,
                                        .last_seen_ns = *reason ? row->exit_ns : 0};
    sw_deliver(
        stream,
        (struct selfwatch_event){type, row->tid, is_exit ? row->exit_ns : row->entry_ns, .call = &call},
        row->stack);
}

static int by_thread_and_serial(const void *left, const void *right)
{
    const struct sw_call_row *a = left;
    const struct sw_call_row *b = right;
    return a->tid != b->tid ? SW_COMPARE(a->tid, b->tid) : SW_COMPARE(a->serial, b->serial);
}

/* Moves the row's entry, if there is one, from the tree to `closed`. */
static const struct open_call *take_out(struct sw_call_state *state, const struct sw_call_row *row)
{
    struct open_call **found = state->open ? tfind(row, &state->open, by_thread_and_serial) : NULL;
    if (!found)
        return NULL;
    struct open_call *call = *found;
    tdelete(row, &state->open, by_thread_and_serial);
    state->open_count--;
    free(state->closed);
    return state->closed = call;
}

static void put_in(struct sw_stream *stream, const struct sw_call_row *row, const char *target)
{
    struct sw_call_state *state = stream->calls;
    if (state->open_count == MAX_OPEN_CALLS) {
        deliver(stream, SELFWATCH_EVENT_UNPAIRED_ENTRY, row, target, "lost");
        return;
    }
    size_t length = strnlen(target, PATH_MAX);
    struct open_call *call = sw_alloc(1, sizeof *call + length + 1);
    call->row = *row;
    call->gaps = stream->gaps;
    memcpy(call->target, target, length);
    if (!tsearch(call, &state->open, by_thread_and_serial)) {
        free(call);
        sw_out_of_memory();
    }
    state->open_count++;
}

static void take_row(struct sw_stream *stream, struct sw_call_row *row, const char *target)
{
    const struct open_call *earlier = take_out(stream->calls, row);
    if (earlier) {
        target = *target ? target : earlier->target;
        row->stack = row->stack ? row->stack : earlier->row.stack;
        if (!row->entry_ns) {
            row->entry_ns = earlier->row.entry_ns;
            row->flags |= earlier->row.flags & SW_CALL_ENTERED_EARLIER;
        }
    } else if (row->entry_ns) {
        deliver(stream, SELFWATCH_EVENT_CALL_ENTRY, row, target, "");
    }
    if (row->phase == SW_CALL_BLOCKED) {
        put_in(stream, row, target);
    } else if (row->phase == SW_CALL_RETURNED) {
        enum selfwatch_event_type paired =
            SW_IS_LOCK_WAIT(row->wait_kind) ? SELFWATCH_EVENT_LOCK_WAIT : SELFWATCH_EVENT_IO_CALL;
        deliver(stream, SELFWATCH_EVENT_CALL_EXIT, row, target, "");
        deliver(stream, row->entry_ns ? paired : SELFWATCH_EVENT_UNPAIRED_EXIT, row, target, "");
    } else {
        static const char *const reasons[] = {[SW_CALL_LEFT] = "left", [SW_CALL_OUTLASTED] = "outlasted"};
        deliver(stream, SELFWATCH_EVENT_UNPAIRED_ENTRY, row, target, SW_WORD_AT(reasons, row->phase));
    }
}

void sw_decode_calls(struct sw_stream *stream, const struct sw_record *record)
{
    struct sw_call_state *state = state_of(stream);
    const struct sw_calls_head *head = record->head;
    sw_lose_growth(stream, SW_LOSS_MISSING_CALLS, &state->accounted_for,
                   head->calls_before + head->lost_before);
    sw_lose(stream, SW_LOSS_IO_CALLS, head->lost_io_calls);
    sw_lose(stream, SW_LOSS_LOCK_WAITS, head->lost_lock_waits);
    state->accounted_for += head->lost_io_calls + head->lost_lock_waits;
    size_t targets_size = state->targets_sequence + 1 == record->sequence ? state->targets_size : 0;
    for (size_t i = 0; i < record->row_count; i++) {
        struct sw_call_row row;
        sw_record_row(record, i, &row);
        state->accounted_for += row.phase != SW_CALL_BLOCKED;
        take_row(stream, &row,
                 row.target && row.target <= targets_size ? state->targets + row.target - 1 : "");
    }
}

static void tell_open_call(const void *node, VISIT visit, void *context)
{
    struct sw_stream *stream = context;
    const struct open_call *call = *(const struct open_call *const *)node;
    if (visit == postorder || visit == leaf)
        deliver(stream, SELFWATCH_EVENT_UNPAIRED_ENTRY, &call->row, call->target,
                call->gaps == stream->gaps ? "blocked" : "lost");
}

void sw_calls_finish(struct sw_stream *stream)
{
    if (stream->calls)
        twalk_r(stream->calls->open, tell_open_call, stream);
}
