#include "agent/core/real.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

extern struct sw_real sw_real_first[] __asm__("__start_sw_real") __attribute__((visibility("hidden")));
extern struct sw_real sw_real_end[] __asm__("__stop_sw_real") __attribute__((visibility("hidden")));

static atomic_bool resolved;
/* Volatile, because the compiler takes dlsym for a function that cannot call back. */
static __thread volatile bool resolving;

bool sw_real_resolve(void)
{
    if (atomic_load_explicit(&resolved, memory_order_acquire))
        return true;
    if (resolving)
        return false;
    resolving = true;
    int saved_errno = errno;
    bool missed = false;
    for (struct sw_real *slot = sw_real_first; slot < sw_real_end; slot++) {
        /* Before glibc 2.36, dlsym gives the oldest version, which for these has another layout. */
        bool versioned =
            strcmp(slot->name, "pthread_cond_wait") == 0 || strcmp(slot->name, "pthread_cond_timedwait") == 0;
        void *found = dlsym(RTLD_NEXT, slot->name);
        if (versioned && found == dlvsym(RTLD_NEXT, slot->name, "GLIBC_2.2.5"))
            found = dlvsym(RTLD_NEXT, slot->name, "GLIBC_2.3.2");
        if (found)
            slot->function = found;
        missed |= !found;
    }
    /* The first call formats the message, and the second frees it. */
    while (missed && dlerror())
        continue;
    errno = saved_errno;
    resolving = false;
    atomic_store_explicit(&resolved, true, memory_order_release);
    return true;
}

void sw_real_replace(const char *name, void *function)
{
    for (struct sw_real *slot = sw_real_first; slot < sw_real_end; slot++)
        if (strcmp(slot->name, name) == 0)
            slot->function = function;
}
