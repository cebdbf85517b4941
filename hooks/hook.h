/* Defining a function that stands in for the C library's. Context: hook. */
#pragma once
#include "agent/arch/symbol_versions.h"
#include "agent/core/base/real.h"
#include "agent/core/state/thread.h"

/* A function that the running glibc may lack is exported under glibc's version of it, and not as a default.
 * Calls that were linked against a glibc that has it then reach the hook, while dlsym and unversioned weak
 * references find what they would find without the agent. sw_version is an assembler macro. */
#define SW_SYMVER(symbol, name, version, rest) ".symver " symbol ", " name "@GLIBC_" version rest "\n"
#define SW_IF_HOOK(symbol, lines) ".ifc \\hook," symbol "\n" lines ".endif\n"
#define SW_LATER(name, version) SW_IF_HOOK(#name, SW_SYMVER(#name, #name, version, ", remove"))
#define SW_MOVED(name, version) SW_IF_HOOK(#name, SW_SYMVER(#name, #name, "2.34", "")) SW_LATER(name, version)
#define SW_OLDEST(name, version) SW_IF_HOOK("oldest_" #name, SW_SYMVER("oldest_" #name, #name, version, ""))
__asm__(".macro sw_version hook\n" SW_LATER_SYMBOLS(SW_LATER) SW_LATER_THREAD_SYMBOLS(SW_MOVED)
            SW_OLDEST_SYMBOLS(SW_OLDEST) ".endm");

/* Begins the definition of `name`. Its C name differs, so that the headers' macros, inline wrappers and
 * promises (never NULL, never throws) do not apply. */
#define SW_HOOK_FROM(first, type, name, parameters)                                       \
    SW_REAL_SLOT_FROM(name, first);                                                       \
    __asm__("sw_version " #name);                                                         \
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

/* False in a child that clone gave blank thread-local storage, where reading a thread's variable faults. */
SW_INLINE bool sw_has_thread_locals(void)
{
    void *volatile pointer = __builtin_thread_pointer();
    return pointer != NULL;
}
