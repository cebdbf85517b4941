/* Defining a function that stands in for the C library's. Context: hook. */
#pragma once
#include "agent/core/base/real.h"
#include "agent/core/state/thread.h"

/* Begins the definition of `name`. Its C name differs, so that the headers' macros, inline wrappers and
 * promises (never NULL, never throws) do not apply. */
#define SW_HOOK_FROM(first, type, name, parameters)                                       \
    SW_REAL_SLOT_FROM(name, first);                                                       \
    __attribute__((visibility("default"))) type sw_hook_##name parameters __asm__(#name); \
    type sw_hook_##name parameters
#define SW_HOOK(type, name, parameters) SW_HOOK_FROM(NULL, type, name, parameters)

/* The function that the program would have called. */
#define SW_NEXT(name) ((__typeof__(sw_hook_##name) *)sw_real_function(&sw_real_##name))

/* SW_NEXT, where the function is known to have been looked up. */
#define SW_NEXT_KNOWN(name) ((__typeof__(sw_hook_##name) *)sw_real_##name.function)

/* Calls with an argument list that brings its own parentheses. */
#define SW_APPLY(function, arguments) function arguments // NOLINT(bugprone-macro-parentheses)
#define SW_FORWARD(name, arguments) SW_APPLY(SW_NEXT(name), arguments)
#define SW_FORWARD_KNOWN(name, arguments) SW_APPLY(SW_NEXT_KNOWN(name), arguments)

/* Whether the call comes from one of the agent's private libraries, on the watcher's thread. */
SW_INLINE bool sw_is_watcher(void)
{
    return sw_self == &sw_ignored_thread && SW_SYSCALL(gettid) == sw_agent.watcher_tid;
}
