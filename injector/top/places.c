#include "injector/top/places.h"

#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/arch/system_calls.h"
#include "analyzers/base/clock.h"
#include "analyzers/base/memory.h"
#include "analyzers/blame/blame.h"

#define MAX_FRAMES 6
#define RECENT_NS SW_SECOND_NS /* beyond the interval, at whose end samples are written */

/* As in a report, but with single spaces. */
static void set_place(struct sw_top_thread *thread, const struct sw_trace *trace, size_t depth)
{
    SW_AUTO_FREE char *text = sw_trace_text(trace, depth, MAX_FRAMES);
    size_t length = 0;
    for (const char *at = text; *at && length + 1 < sizeof thread->place; at++)
        if (at[0] != ' ' || at[1] != ' ')
            thread->place[length++] = *at;
    thread->place[length] = '\0';
}

void sw_place_running(struct sw_top_thread *thread, struct sw_tracer *tracer,
                      const struct sw_recording *recording, uint64_t now_ns)
{
    const sw_sample_list *samples = &recording->samples[SW_EVENT_CPU];
    uint64_t span_ns = recording->process.head.interval_ns + RECENT_NS;
    struct sw_profile profile = {.unit = SW_UNIT_NS};
    /* Samples are only roughly in order, so the search goes on for twice as long. */
    for (size_t i = samples->count; i-- && samples->items[i].time_ns + 2 * span_ns > now_ns;) {
        const struct sw_sample_row *sample = &samples->items[i];
        if (sample->tid == (uint32_t)thread->tid && sample->time_ns + span_ns > now_ns)
            sw_profile_add(&profile, sw_trace_of(tracer, recording, sample->stack), (double)sample->weight);
    }
    const struct sw_function *function = profile.total > 0 ? sw_blame_choose(&profile, tracer) : NULL;
    if (function) {
        struct sw_blame blame = sw_blame_on(&profile, function);
        set_place(thread, blame.trace, blame.depth);
    }
    sw_profile_free(&profile);
}

/* The function that the program called says more than `futex` does. NULL if it is none of these. */
static const char *library_call(const struct sw_trace *trace, size_t own, size_t *caller)
{
    static const char *const families[] = {"pthread_", "sem_", "mtx_", "cnd_", "thrd_"};
    for (size_t depth = own; depth--;) {
        const char *function = trace->frames[depth].at->function;
        function += strspn(function, "_");
        for (size_t i = 0; i < SW_COUNT_OF(families); i++)
            if (strncmp(function, families[i], strlen(families[i])) == 0) {
                *caller = depth + 1;
                return function;
            }
    }
    return NULL;
}

static void name_system_call(struct sw_top_thread *thread, const struct sw_peek *peek)
{
    const struct sw_system_call *call = sw_system_call(peek->call);
    char link[64], target[sizeof thread->call - 32] = "";
    if (!call) {
        if (peek->call >= 0)
            snprintf(thread->call, sizeof thread->call, "system call %ld", peek->call);
        return;
    }
    snprintf(link, sizeof link, "/proc/%d/fd/%d", thread->tid, (int)peek->first_argument);
    bool has_target = call->takes_descriptor && readlink(link, target, sizeof target - 1) > 0;
    snprintf(thread->call, sizeof thread->call, "%s%s%s", call->name, has_target ? " " : "", target);
}

void sw_place_blocked(struct sw_top_thread *thread, struct sw_tracer *tracer,
                      const struct sw_recording *stacks, const struct sw_peek *peek,
                      const struct sw_top_thread *owner)
{
    const struct sw_trace *trace = sw_trace_of(tracer, stacks, peek->stack);
    size_t own = sw_trace_next_own(trace, 0), caller = 0;
    const char *function = peek->call == SYS_futex ? library_call(trace, own, &caller) : NULL;
    /* An allocator's background thread has only frames that are usually passed over. */
    size_t depth = own < trace->depth ? own : caller;
    if (depth < trace->depth && !trace->frames[depth].function->placeholder)
        set_place(thread, trace, depth);
    thread->awaits_lock = owner || (function && strstr(function, "lock") && !strstr(function, "clock"));
    if (owner) {
        const char *mutex = sw_symbols_data(tracer->symbols, stacks, peek->mutex);
        snprintf(thread->call, sizeof thread->call, "%.100s (held by %d)", mutex ? mutex : "a mutex",
                 owner->tid);
    } else if (function) {
        snprintf(thread->call, sizeof thread->call, "%s", function);
    } else {
        name_system_call(thread, peek);
    }
}
