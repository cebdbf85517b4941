/* Memory that the program takes from the kernel itself. These hooks are called from inside
 * allocators, even as those start up, so they never look a function up nor give a thread a state. */
#include <errno.h>
#include <sys/mman.h>

#include "agent/core/glibc/direct.h"
#include "agent/core/glibc/layout.h"
#include "agent/core/heap/blocks.h"
#include "agent/core/heap/map_calls.h"
#include "agent/core/heap/mappings.h"
#include "agent/core/locks/lock_lives.h"
#include "agent/core/stacks/capture.h"
#include "hooks/hook.h"

/* Until a range has been reserved, mprotect has nothing to commit. */
static atomic_bool any_reserved;

#define NEXT_OR_KERNEL(type, name, call, ...)               \
    (SW_NEXT_KNOWN(name) ? SW_NEXT_KNOWN(name)(__VA_ARGS__) \
                         : (type)sw_with_errno(SW_SYSCALL(call, __VA_ARGS__)))

static uintptr_t page_up(uintptr_t address)
{
    return (address + SW_PAGE_SIZE - 1) & -SW_PAGE_SIZE;
}

static struct sw_change change_of(enum sw_change_kind kind, const void *start, size_t size)
{
    return (struct sw_change){
        .kind = (uint8_t)kind, .start = page_up((uintptr_t)start), .end = page_up((uintptr_t)start + size)};
}

static bool worth_logging(const struct sw_change *change)
{
    return change->start < change->end && sw_agent.phase != SW_OFF;
}

static void log_gain(struct sw_change *change, struct sw_caller caller)
{
    /* The watcher settles tickets from the log, so nothing reads `holder`. */
    static _Atomic uint32_t holder;
    if (!worth_logging(change))
        return;
    change->caller = caller.pc;
    if (sw_self == &sw_ignored_thread)
        change->flags |= SW_MAPPING_AGENTS;
    if (change->flags & SW_MAPPING_RESERVED)
        any_reserved = true;
    bool wants_stack = !(change->flags & SW_MAPPING_RESERVED) && !sw_is_allocator_code(caller.pc);
    struct sw_thread *self = wants_stack && sw_self->real ? sw_enter() : NULL;
    if (self) {
        change->tick = (uint32_t)(sw_now() / SW_BLOCK_TICK_NS);
        change->stack = sw_capture_stack_into(self, &caller, &holder);
        sw_leave(self);
    }
    sw_change_log(change);
}

static void log_release(const void *start, size_t size, uint64_t since)
{
    struct sw_change change = change_of(SW_CHANGE_RELEASE, start, size);
    change.since = since;
    if (since && worth_logging(&change))
        sw_change_log(&change);
}

static void profile(enum sw_sample_label label, size_t bytes, struct sw_caller caller)
{
    if (sw_profiling(SW_EVENT_MMAP))
        sw_map_call_send(label, bytes, &caller);
}

/* Pages from the pool of huge ones are no part of resident memory. */
static void *mapped(void *start, size_t size, int protection, int flags, struct sw_caller caller)
{
    if (start == MAP_FAILED)
        return start;
    profile(SW_LABEL_MMAP, size, caller);
    if (flags & MAP_ANONYMOUS && !(flags & MAP_HUGETLB)) {
        struct sw_change change = change_of(SW_CHANGE_MAP, start, size);
        change.flags = (protection == PROT_NONE ? SW_MAPPING_RESERVED : 0) |
                       (flags & MAP_SHARED ? SW_MAPPING_SHARED : 0);
        log_gain(&change, caller);
    } else if (flags & MAP_FIXED) {
        log_release(start, size, sw_changes_logged());
    }
    return start;
}

#define MAPS(name)                                                                                           \
    SW_HOOK(void *, name, (void *hint, size_t size, int protection, int flags, int file, off_t offset))      \
    {                                                                                                        \
        return mapped(NEXT_OR_KERNEL(void *, name, mmap, hint, size, protection, flags, file, offset), size, \
                      protection, flags, SW_CALLER());                                                       \
    }

MAPS(mmap)
MAPS(mmap64)

SW_HOOK(int, munmap, (void *start, size_t size))
{
    uint64_t since = sw_changes_logged();
    sw_lock_lives_end(start, size);
    int result = NEXT_OR_KERNEL(int, munmap, munmap, start, size);
    if (result == 0)
        log_release(start, size, since);
    return result;
}

SW_HOOK(void *, mremap, (void *old, size_t old_size, size_t size, int flags, void *target))
{
    struct sw_change change = change_of(SW_CHANGE_LEAVE, old, 1);
    bool tracked = sw_changes_logged() && worth_logging(&change);
    uint64_t since = tracked ? sw_change_log(&change) : 0;
    if (!(flags & (MREMAP_FIXED | MREMAP_DONTUNMAP)))
        target = NULL;
    void *start = NEXT_OR_KERNEL(void *, mremap, mremap, old, old_size, size, flags, target);
    if (start != MAP_FAILED)
        profile(SW_LABEL_MREMAP, flags & MREMAP_DONTUNMAP ? size : size - SW_MIN(size, old_size),
                SW_CALLER());
    if (start == MAP_FAILED || !tracked)
        return start;
    if (!(flags & MREMAP_DONTUNMAP))
        log_release(old, old_size, since);
    change = change_of(SW_CHANGE_ARRIVE, start, size);
    change.since = since;
    log_gain(&change, SW_CALLER());
    return start;
}

SW_HOOK(int, mprotect, (void *start, size_t size, int protection))
{
    int result = NEXT_OR_KERNEL(int, mprotect, mprotect, start, size, protection);
    if (result == 0)
        profile(SW_LABEL_MPROTECT, size, SW_CALLER());
    if (result == 0 && (protection == PROT_NONE ? sw_changes_logged() > 0 : any_reserved)) {
        struct sw_change change = change_of(SW_CHANGE_PROTECT, start, size);
        change.flags = protection == PROT_NONE ? SW_MAPPING_RESERVED : 0;
        log_gain(&change, SW_CALLER());
    }
    return result;
}

static void break_moved(const char *from, const char *to, uint64_t since, struct sw_caller caller)
{
    if (to < from) {
        log_release(to, (size_t)(from - to), since);
        return;
    }
    if (to > from)
        profile(SW_LABEL_BRK, (size_t)(to - from), caller);
    struct sw_change change = change_of(SW_CHANGE_MAP, from, (size_t)(to - from));
    change.flags = SW_MAPPING_BRK;
    log_gain(&change, caller);
}

SW_HOOK(void *, sbrk, (intptr_t increment))
{
    uint64_t since = sw_changes_logged();
    char *old = SW_NEXT_KNOWN(sbrk) ? SW_NEXT_KNOWN(sbrk)(increment) : sw_libc_sbrk(increment);
    if (old != MAP_FAILED)
        break_moved(old, old + increment, since, SW_CALLER());
    return old;
}

/* brk has no second name to call, and a raw system call would not tell libc of the new end. */
SW_HOOK(int, brk, (void *end))
{
    uint64_t since = sw_changes_logged();
    const char *old = sw_libc_sbrk(0);
    int result = SW_NEXT(brk)(end);
    if (result == 0 && old != MAP_FAILED)
        break_moved(old, sw_libc_sbrk(0), since, SW_CALLER());
    return result;
}

/* libunwind tries this call as it starts, and does without if it fails. systemd's usual filter kills for it.
 */
SW_HOOK(int, mincore, (void *start, size_t size, unsigned char *present))
{
    if (sw_agent.filtered && sw_agent.watcher_tid && sw_is_watcher())
        return (int)sw_with_errno(-ENOSYS);
    return NEXT_OR_KERNEL(int, mincore, mincore, start, size, present);
}
