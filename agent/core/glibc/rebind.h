/* Sends the calls of one library's functions to the agent, which need not export their names: a name that it
 * exported would be found in programs that have no such function. Context: hook, at start-up. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

struct sw_binding {
    const char *name;
    void *hook;
    void *real; /* set before the hook can be called; NULL if the library does not define the name */
};

/* Rebinds functions of the library that holds `member`: the calls bound so far, and all that the loader binds
 * later. */
void sw_rebind(void *member, struct sw_binding *bindings, size_t count);

/* Context: signal. The function of that name that the module holding `member` exports, or NULL. */
void *sw_function_beside(void *member, const char *name);

/* Replaces an entry in a library's own table of functions, which may be read-only. */
bool sw_rebind_entry(void **entry, void *function);
