/* The ways into an allocator such as jemalloc that do not pass malloc: its own operators new and delete, and
 * the mallocx family. The C++ library's operators call malloc, and are left alone. No hook holds any state
 * across the real call, so bad_alloc passes through. */
#include <errno.h>

#include "agent/core/glibc/rebind.h"
#include "hooks/alloc.h"
#include "hooks/hook.h"

SW_REAL_SLOT(malloc);

/* What follows the size or the block is passed on as it came: an alignment, a size, flags or nothrow. */
typedef void *allocate_function(size_t size, uintptr_t second, uintptr_t third);
typedef void release_function(void *block, uintptr_t second, uintptr_t third);

// clang-format off
#define ALLOCATING(X) /* name, what frees its blocks, the second argument of a trial call */ \
    X(_Znwm,                               _ZdlPv,                0) \
    X(_Znam,                               _ZdaPv,                0) \
    X(_ZnwmRKSt9nothrow_t,                 _ZdlPv,                0) \
    X(_ZnamRKSt9nothrow_t,                 _ZdaPv,                0) \
    X(_ZnwmSt11align_val_t,                _ZdlPvSt11align_val_t, 64) \
    X(_ZnamSt11align_val_t,                _ZdaPvSt11align_val_t, 64) \
    X(_ZnwmSt11align_val_tRKSt9nothrow_t,  _ZdlPvSt11align_val_t, 64) \
    X(_ZnamSt11align_val_tRKSt9nothrow_t,  _ZdaPvSt11align_val_t, 64) \
    X(mallocx,                             dallocx,               0)

#define RELEASING(X) \
    X(_ZdlPv)                               X(_ZdaPv) \
    X(_ZdlPvm)                              X(_ZdaPvm) \
    X(_ZdlPvRKSt9nothrow_t)                 X(_ZdaPvRKSt9nothrow_t) \
    X(_ZdlPvSt11align_val_t)                X(_ZdaPvSt11align_val_t) \
    X(_ZdlPvmSt11align_val_t)               X(_ZdaPvmSt11align_val_t) \
    X(_ZdlPvSt11align_val_tRKSt9nothrow_t)  X(_ZdaPvSt11align_val_tRKSt9nothrow_t) \
    X(dallocx)                              X(sdallocx)

#define FORMS(X) ALLOCATING(X) RELEASING(X) X(rallocx) X(xallocx)
// clang-format on

#define FORM_ID(name, ...) FORM_##name,
enum form { FORMS(FORM_ID) FORM_COUNT };

static struct sw_binding bindings[FORM_COUNT];
/* The real function goes on to another hook, which counts the block. */
static bool counted_further_in[FORM_COUNT];

#define REAL(type, form) ((type *)bindings[form].real)

#define DEFINE_ALLOCATING(name, ...)                                            \
    static void *hook_##name(size_t size, uintptr_t second, uintptr_t third)    \
    {                                                                           \
        allocate_function *real = REAL(allocate_function, FORM_##name);         \
        if (counted_further_in[FORM_##name] || sw_heap_spend(size))             \
            return real(size, second, third);                                   \
        return sw_heap_allocated(real(size, second, third), size, SW_CALLER()); \
    }
ALLOCATING(DEFINE_ALLOCATING)

#define DEFINE_RELEASING(name)                                              \
    static void hook_##name(void *block, uintptr_t second, uintptr_t third) \
    {                                                                       \
        if (SW_UNLIKELY(sw_block_may_be_known(block)))                      \
            sw_before_free(block);                                          \
        REAL(release_function, FORM_##name)(block, second, third);          \
    }
RELEASING(DEFINE_RELEASING)

static struct sw_block *withdraw(const void *block)
{
    return sw_block_may_be_known(block) ? sw_block_withdraw(block) : NULL;
}

/* `resized` is NULL if the block stays as it was. */
static void *settle(struct sw_block *old, void *block, void *resized, size_t size, struct sw_caller caller)
{
    if (old && !resized)
        sw_block_publish(old, block);
    else if (old)
        sw_heap_freed(old);
    return !resized || sw_heap_spend(size) ? resized : sw_heap_allocated(resized, size, caller);
}

static void *hook_rallocx(void *block, size_t size, int flags)
{
    struct sw_block *old = withdraw(block);
    void *moved = REAL(__typeof__(hook_rallocx), FORM_rallocx)(block, size, flags);
    return settle(old, block, moved, size, SW_CALLER());
}

/* xallocx resizes in place, and returns less than `size` if it cannot. */
static size_t hook_xallocx(void *block, size_t size, size_t extra, int flags)
{
    struct sw_block *old = withdraw(block);
    size_t usable = REAL(__typeof__(hook_xallocx), FORM_xallocx)(block, size, extra, flags);
    settle(old, block, usable >= size ? block : NULL, usable, SW_CALLER());
    return usable;
}

/* Whether one form calls another depends on how the allocator was built, so each is tried. */
static void try_form(struct sw_thread *self, enum form form, enum form release, uintptr_t second)
{
    if (!bindings[form].real || !bindings[release].real)
        return;
    uint64_t calls = self->totals.alloc_calls;
    void *block = REAL(allocate_function, form)(64, second, 0);
    counted_further_in[form] = self->totals.alloc_calls != calls;
    if (block)
        ((release_function *)bindings[release].hook)(block, second, 0);
}

__attribute__((constructor)) static void hook_allocator_forms(void)
{
    int saved_errno = errno;
    struct sw_thread *self = sw_agent_prepare() && sw_in_own_process() ? sw_thread_current() : NULL;
    if (self) {
#define BIND(name, ...) bindings[FORM_##name] = (struct sw_binding){#name, (void *)hook_##name, NULL};
        FORMS(BIND)
        sw_rebind(sw_real_malloc.function, bindings, FORM_COUNT);
#define TRY(name, release, second) try_form(self, FORM_##name, FORM_##release, second);
        ALLOCATING(TRY)
    }
    errno = saved_errno;
}
