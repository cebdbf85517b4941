/* A slow I/O call: what it was, on what, for how long, and who made it. */
#include "analyzers/diagnose/sections.h"

static void describe(struct sw_diagnosis *diagnosis, const struct sw_io_call_head *call,
                     const struct sw_thread_state_row *state, const struct sw_trace *trace)
{
    struct sw_wait_words words = sw_wait_words(call->wait_kind);
    bool blocked = call->flags & SW_IO_STILL_BLOCKED, at_least = state->flags & SW_STATE_WAITED_AT_LEAST;
    bool goes_on = blocked && !sw_process_ended(diagnosis->recording);
    struct sw_words thread = sw_thread_name(diagnosis->recording, state->tid, state->name);
    struct sw_words time = sw_format_duration((double)state->waited_ns);
    SW_AUTO_FREE char *target = sw_format("%.*s", (int)sizeof call->target, call->target);
    const char *place = sw_blamed_place(diagnosis, thread.text);
    diagnosis->summary = sw_format("%s %s blocked for %s%s in %s %s", place, goes_on ? "has been" : "was",
                                   at_least ? "at least " : "", time.text, words.call, target);
    sw_add_blame(diagnosis);
    sw_add_fact(diagnosis, "call", "%s %s%s%s", words.call, target, call->bytes ? ", of " : "",
                call->bytes ? sw_format_size((double)call->bytes).text : "");
    sw_add_fact(diagnosis, "time", "%s%s%s, on thread %s", at_least ? "at least " : "", time.text,
                goes_on   ? " so far"
                : blocked ? " and still blocked when last seen"
                          : "",
                sw_thread_label(thread.text, state->tid, SW_LABEL_SHORT).text);
    if (call->flags & SW_IO_UNREAD && *call->reader)
        sw_add_fact(diagnosis, "reader",
                    "the parent process, %.*s, holds the other end but waits for something else; if that is "
                    "this process, it must read the pipe while it waits",
                    (int)sizeof call->reader, call->reader);
    else if (call->flags & SW_IO_UNREAD)
        sw_add_fact(diagnosis, "reader", "it has stopped reading, so the write hangs");
    if (call->calls > 1)
        sw_add_fact(diagnosis, "repeats", "the slowest of %s slow calls from here, which took %s in all",
                    sw_format_count(call->calls).text, sw_format_duration((double)call->total_ns).text);

    json_t *culprit = sw_add_culprit(diagnosis, trace, (double)state->waited_ns);
    sw_json_set_text(culprit, "call", words.name);
    sw_json_set_text(culprit, "target", target);
    sw_json_set_text(culprit, "thread", thread.text);
    sw_json_set_number(culprit, "tid", state->tid);
    json_object_set_new(culprit, "fd", call->fd < 0 ? json_null() : json_integer(call->fd));
    json_object_set_new(culprit, "bytes", call->bytes ? sw_json_number((double)call->bytes) : json_null());
    json_object_set_new(culprit, "at_least", json_boolean(at_least || blocked));
    sw_json_set_number(culprit, "slow_calls", call->calls);
    sw_json_set_number(culprit, "total_ns", (double)call->total_ns);
}

void sw_diagnose_io(struct sw_diagnosis *diagnosis)
{
    const struct sw_evidence *states = sw_diagnosis_evidence(diagnosis, SW_RECORD_THREAD_STATES);
    const struct sw_evidence *evidence = sw_diagnosis_evidence(diagnosis, SW_RECORD_IO_CALL);
    const struct sw_io_call_head *call = evidence ? evidence->head : NULL;
    diagnosis->title = "SLOW I/O";
    diagnosis->profile.unit = SW_UNIT_NS;
    if (!call || !states || !states->row_count || !sw_wait_words(call->wait_kind).call) {
        diagnosis->summary = sw_copy_text("an I/O call was slow, but its evidence is missing");
        return;
    }
    const struct sw_thread_state_row *state = states->rows;
    const struct sw_trace *trace = sw_diagnosis_trace(diagnosis, state->stack);
    sw_weigh_thread(diagnosis, trace, (double)state->waited_ns, state->tid);
    sw_choose_blame(diagnosis);
    describe(diagnosis, call, state, trace);
    sw_add_top_stacks(diagnosis);
    sw_add_counters(diagnosis);
}
