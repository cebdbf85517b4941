#include "agent/core/base/real.h"

#include <errno.h>
#include <string.h>

#include "agent/arch/symbol_versions.h"
#include "agent/core/base/exports.h"

/* Weak, because a unit test may link no slot. */
extern struct sw_real sw_real_first[] __asm__("__start_sw_real") __attribute__((weak, visibility("hidden")));
extern struct sw_real sw_real_end[] __asm__("__stop_sw_real") __attribute__((weak, visibility("hidden")));

static atomic_bool resolved;
/* Volatile, because the compiler takes the C library's functions for ones that cannot call back. */
static __thread volatile bool resolving;

static void *look_up(const struct link_map *own, const char *name)
{
    const char *rest = name, *prefix = "oldest_";
    for (; *prefix && *rest == *prefix; prefix++)
        rest++;
    return sw_next_definition(own, *prefix ? name : rest, *prefix ? SW_DEFAULT_VERSION : SW_OLDEST_VERSION);
}

static long fail_with_errno(void)
{
    errno = ENOSYS;
    return -1;
}

int sw_real_unsupported(void)
{
    return ENOSYS;
}

/* dlvsym, or a weak reference to a weak version, can reach the hook of a function that this glibc lacks. */
static void *stand_in_for(const char *name)
{
#define STAND_IN(later, version) {#later, (void *)fail_with_errno},
#define THREAD_STAND_IN(later, version) {#later, (void *)sw_real_unsupported},
    static const struct {
        const char *name;
        void *function;
    } stand_ins[] = {SW_LATER_SYMBOLS(STAND_IN) SW_LATER_THREAD_SYMBOLS(THREAD_STAND_IN)};
    for (size_t i = 0; i < SW_COUNT_OF(stand_ins); i++)
        if (sw_same_name(stand_ins[i].name, name))
            return stand_ins[i].function;
    return NULL;
}

bool sw_real_resolve(void)
{
    if (atomic_load_explicit(&resolved, memory_order_acquire))
        return true;
    if (resolving)
        return false;
    resolving = true;
    const struct link_map *own = sw_own_link_map();
    for (struct sw_real *slot = sw_real_first; slot < sw_real_end; slot++) {
        void *found = look_up(own, slot->name);
        if (found)
            slot->function = found;
        else if (!slot->function)
            slot->function = stand_in_for(slot->name);
    }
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
