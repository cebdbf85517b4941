#include "analyzers/diagnose/loop_exit.h"

#include <string.h>

#include "analyzers/detect/event_loop.h"
#include "analyzers/read/code.h"

#define CALLERS_TRIED 2

static uint32_t last_sample(const struct sw_recording *recording, const struct sw_incident *incident,
                            uint32_t tid)
{
    uint32_t stack = 0;
    SW_EACH(sample, &recording->samples[SW_EVENT_CPU])
        if (sample->tid == tid && sample->time_ns >= incident->head.began_ns &&
            sample->time_ns <= incident->head.tripped_ns)
            stack = sample->stack;
    return stack;
}

/* Whether the function of `frame` may come to that frame's call again, going on from the address `from`. */
static bool may_call_again(struct sw_symbols *symbols, const struct sw_recording *recording, uint64_t frame,
                           uint64_t from)
{
    const struct sw_location *at = sw_symbols_frame(symbols, recording, frame, SW_DETAIL_NAMES).items;
    if (SW_FRAME_MODULE(frame) == SW_MODULE_NONE || !at->module || !at->module_path)
        return true;
    /* The C library calls main, and a thread's start function, only once. */
    if (strncmp(at->module, "libc.so", strlen("libc.so")) == 0)
        return false;
    struct sw_code code = sw_code_open(symbols, recording, at);
    bool may = sw_code_may_reach(&code, from, SW_FRAME_ADDRESS(frame));
    sw_code_close(&code);
    return may;
}

bool sw_loop_was_left(struct sw_symbols *symbols, const struct sw_recording *recording,
                      const struct sw_incident *incident)
{
    const struct sw_evidence *loop = sw_incident_evidence(incident, SW_RECORD_LOOP, NULL);
    const struct sw_evidence *states = sw_incident_evidence(incident, SW_RECORD_THREAD_STATES, NULL);
    if (!loop || !loop->row_count || !states || !states->row_count)
        return false;
    const struct sw_thread_state_row *thread = states->rows;
    const struct sw_stack *poll =
        sw_recording_stack(recording, ((const struct sw_thread_state_row *)loop->rows)->stack);
    const struct sw_stack *now = sw_recording_stack(
        recording, thread->stack ? thread->stack : last_sample(recording, incident, thread->tid));
    if (!poll || !now)
        return false;
    size_t under = 0;
    size_t shared = sw_event_loop_shared_depth((struct sw_frames){poll->frames, poll->depth},
                                               (struct sw_frames){now->frames, now->depth}, &under);
    if (shared == SW_LOOP_LEFT ||
        SW_FRAME_MODULE(poll->frames[shared]) != SW_FRAME_MODULE(now->frames[under]))
        return false;
    /* Every frame holds its return address minus one, except the innermost frame of a sample. */
    uint64_t from = SW_FRAME_ADDRESS(now->frames[under]) + (under || thread->stack);
    if (may_call_again(symbols, recording, poll->frames[shared], from))
        return false;
    /* A function that polls once and then runs the handlers is called again for each turn. */
    for (size_t depth = shared + 1; depth < poll->depth && depth <= shared + CALLERS_TRIED; depth++)
        if (may_call_again(symbols, recording, poll->frames[depth],
                           SW_FRAME_ADDRESS(poll->frames[depth]) + 1))
            return false;
    return true;
}
