/* Hooks for calls that may block. They mark the thread as being in the call. Context:
 * hook. */
#pragma once
#include "agent/core/io_calls.h"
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

#define SW_CALL_HOOK(type, name, parameters, arguments, kind, object, afterwards) \
    SW_HOOK(type, name, parameters)                                               \
    {                                                                             \
        SW_CALL_BODY(type, name, arguments, kind, object, afterwards);            \
    }

/* The same for an I/O call that can be slow. `fd` is what it counts for, or -1; see sw_io_begin for `detail`.
 */
#define SW_IO_BODY(type, name, arguments, kind, object, fd, detail, afterwards)         \
    struct sw_thread *self = sw_thread_current();                                       \
    if (SW_UNLIKELY(!self))                                                             \
        return SW_FORWARD(name, arguments);                                             \
    struct sw_io_call call = sw_io_begin(self, (uintptr_t)(detail), true);              \
    struct sw_call outer = sw_call_begin(self, kind, (uintptr_t)(object), SW_CALLER()); \
    type result = SW_FORWARD_KNOWN(name, arguments);                                    \
    sw_io_returned(self, result);                                                       \
    sw_call_end(self, &outer);                                                          \
    sw_io_end(self, &call, kind, fd, result, SW_CALLER());                              \
    afterwards;                                                                         \
    return result

#define SW_IO_HOOK(type, name, parameters, ...) \
    SW_HOOK(type, name, parameters)             \
    {                                           \
        SW_IO_BODY(type, name, __VA_ARGS__);    \
    }
