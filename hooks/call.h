/* Hooks for calls that may block. They mark the thread as being in the call, and read no clock. Context:
 * hook. */
#pragma once
#include "hooks/hook.h"

/* `afterwards` is a statement that may use `self` and `result`. */
#define SW_CALL_BODY(type, name, arguments, kind, object, afterwards)                   \
    struct sw_thread *self = sw_thread_current();                                       \
    if (SW_UNLIKELY(!self))                                                             \
        return SW_NEXT(name) arguments;                                                 \
    struct sw_call outer = sw_call_begin(self, kind, (uintptr_t)(object), SW_CALLER()); \
    type result = SW_NEXT_KNOWN(name) arguments;                                        \
    sw_call_end(self, &outer);                                                          \
    afterwards;                                                                         \
    return result

#define SW_CALL_HOOK(type, name, parameters, arguments, kind, object, afterwards) \
    SW_HOOK(type, name, parameters)                                               \
    {                                                                             \
        SW_CALL_BODY(type, name, arguments, kind, object, afterwards);            \
    }
