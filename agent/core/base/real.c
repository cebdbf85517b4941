#include "agent/core/base/real.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "agent/arch/linking.h"

/* Weak, because a unit test may link no slot. */
extern struct sw_real sw_real_first[] __asm__("__start_sw_real") __attribute__((weak, visibility("hidden")));
extern struct sw_real sw_real_end[] __asm__("__stop_sw_real") __attribute__((weak, visibility("hidden")));

static atomic_bool resolved;
/* Volatile, because the compiler takes dlsym for a function that cannot call back. */
static __thread volatile bool resolving;

static void *look_up(const char *name)
{
    static const char oldest[] = "oldest_";
    if (strncmp(name, oldest, strlen(oldest)) == 0)
        return dlvsym(RTLD_NEXT, name + strlen(oldest), SW_GLIBC_FIRST_VERSION);
    void *found = dlsym(RTLD_NEXT, name);
#ifdef SW_GLIBC_CONDITIONS_VERSION
    /* Before glibc 2.36, dlsym gives the oldest version, whose condition variables have another layout. */
    bool versioned = strcmp(name, "pthread_cond_wait") == 0 || strcmp(name, "pthread_cond_timedwait") == 0;
    if (versioned && found == dlvsym(RTLD_NEXT, name, SW_GLIBC_FIRST_VERSION))
        return dlvsym(RTLD_NEXT, name, SW_GLIBC_CONDITIONS_VERSION);
#endif
    return found;
}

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
        void *found = look_up(slot->name);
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
