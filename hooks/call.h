/* Hooks for calls that may block. They mark the thread as being in the call. Context:
 * hook. */
#pragma once
#include "agent/core/calls/io_log.h"
#include "hooks/hook.h"

/* `afterwards` is a statement that may use `self` and `result`. */
#define SW_CALL_BODY(type, name, arguments, kind, object, afterwards)                   \
    struct sw_thread *self = sw_thread_current();                                       \
    if (SW_UNLIKELY(!self))                                                             \
        return SW_FORWARD(name, arguments);                                             \
    struct sw_call outer = sw_call_begin(self, kind, (uintptr_t)(object), SW_CALLER()); \
    type result = SW_FORWARD_KNOWN(name, arguments);                                    \
    sw_call_end(self, &outer);                                                          \
    afterwards;                                                                         \
    return result

/* Makes a marked call, and records it while `io` is profiled. `facts` is a list in parentheses that fills in
 * a struct sw_io_facts, and may use `result`. `finish` is a statement. */
#define SW_LIST(...) __VA_ARGS__
#define SW_LOGGED_CALL(type, name, arguments, kind, object, detail, id, facts, finish)              \
    struct sw_call outer = sw_call_begin(self, kind, (uintptr_t)(object), SW_CALLER());             \
    if (SW_UNLIKELY(sw_profiling(SW_EVENT_IO)))                                                     \
        call.open = sw_open_call_begin(self, SW_FUNCTION_##id, call.began_ns, (uintptr_t)(detail)); \
    uint64_t tag = self->call.tag;                                                                  \
    type result = SW_FORWARD_KNOWN(name, arguments);                                                \
    finish;                                                                                         \
    if (SW_UNLIKELY(call.open || sw_profiling(SW_EVENT_IO)))                                        \
    sw_io_log(self, &call, &(struct sw_call){tag, (uintptr_t)(object), SW_CALLER()},                \
              &(struct sw_io_facts){.function = SW_FUNCTION_##id, SW_LIST facts}, result)

/* SW_CALL_BODY for an I/O call that can be slow. `fd` is what it counts for, or -1; see sw_io_begin for
 * `detail`. */
#define SW_IO_BODY(type, name, arguments, kind, object, fd, detail, id, facts, afterwards) \
    struct sw_thread *self = sw_thread_current();                                          \
    if (SW_UNLIKELY(!self))                                                                \
        return SW_FORWARD(name, arguments);                                                \
    struct sw_io_call call = {.began_ns = sw_io_begin(self, (uintptr_t)(detail), kind)};   \
    SW_LOGGED_CALL(type, name, arguments, kind, object, detail, id, facts, {               \
        sw_io_returned(self, result);                                                      \
        sw_call_end(self, &outer);                                                         \
        struct sw_caller caller = SW_CALLER();                                             \
        sw_io_finish(self, &call, kind, fd, result, &caller);                              \
    });                                                                                    \
    afterwards;                                                                            \
    return result

#define SW_IO_HOOK(type, name, parameters, ...) \
    SW_HOOK(type, name, parameters)             \
    {                                           \
        SW_IO_BODY(type, name, __VA_ARGS__);    \
    }

/* A read or write. Most of a busy thread's calls take a short path that reads no clock and calls by
 * `short_call`; the rest jump to the full path. So does a call for which `needs_more` holds, since only the
 * full path runs the expression `more`. */
#define SW_TRANSFER_HOOK(name, parameters, arguments, kind, size, id, asked, short_call, afterwards, \
                         needs_more, more)                                                           \
    static ssize_t SW_APPLY(timed_##name, parameters);                                               \
    SW_HOOK(ssize_t, name, parameters)                                                               \
    {                                                                                                \
        struct sw_thread *self = sw_self;                                                            \
        struct sw_io_counts *counts = SW_UNLIKELY(needs_more) ? NULL : sw_io_skip(self, fd, size);   \
        if (SW_UNLIKELY(!counts))                                                                    \
            return SW_APPLY(timed_##name, arguments);                                                \
        sw_call_mark(self, kind, (uintptr_t)fd, SW_CALLER());                                        \
        ssize_t result = short_call;                                                                 \
        sw_io_returned(self, result);                                                                \
        SW_POKE(self->call.tag, 0);                                                                  \
        afterwards;                                                                                  \
        sw_io_count(counts, kind, result);                                                           \
        return result;                                                                               \
    }                                                                                                \
    static SW_OUT_OF_LINE ssize_t SW_APPLY(timed_##name, parameters)                                 \
    {                                                                                                \
        SW_IO_BODY(ssize_t, name, arguments, kind, fd, fd, size, id, (.bytes = (asked)),             \
                   (afterwards, more));                                                              \
    }
