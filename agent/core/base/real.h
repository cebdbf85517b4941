/* The functions that the program would have called without the agent. */
#pragma once
#include "agent/core/base/base.h"

struct sw_real {
    void *function;
    const char *name;
};

/* Declares a function to look up. The linker gathers the slots into one table. oldest_NAME is the first
 * version of NAME. */
#define SW_REAL_SLOT_FROM(name, first)   \
    static struct sw_real sw_real_##name \
        __attribute__((section("sw_real"), used, aligned(16))) = {first, #name}
#define SW_REAL_SLOT(name) SW_REAL_SLOT_FROM(name, NULL)

/* Context: hook. Looks up every slot at once, since that is not safe in a signal handler. False only to a
 * call that the lookup itself caused. */
bool sw_real_resolve(void);

/* Context: signal. Returns ENOSYS, in place of a missing function that returns its error number. */
int sw_real_unsupported(void);

/* Makes the hook of that name call another function. Context: hook, while the process has one thread. */
void sw_real_replace(const char *name, void *function);

/* Context: signal, once anything has been resolved. NULL if no later library defines it. */
SW_INLINE void *sw_real_function(struct sw_real *slot)
{
    if (SW_UNLIKELY(!slot->function))
        sw_real_resolve();
    return slot->function;
}
