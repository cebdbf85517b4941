/* Above memory.high the kernel reclaims all of a cgroup's file cache before it lets an allocating thread go
 * on, even the page that the thread has just faulted in. A watcher whose code is cached there would all but
 * halt, so its code is locked in memory as that limit nears.
 *
 * The lock is on a second mapping of each file. That leaves the program's mappings alone, and needs no mlock,
 * for which a seccomp filter might kill. */
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/resource.h>

#include "agent/core/base/notes.h"
#include "agent/core/base/pages.h"
#include "agent/core/base/text.h"
#include "agent/watch/inspect/unwind_probe.h"
#include "agent/watch/process/modules.h"
#include "agent/watch/record/feature.h"

#define MODULES 4
#define PART_OF_HIGH 16
#define PART_OF_ALLOWANCE 2 /* the rest of RLIMIT_MEMLOCK is the program's */

static struct {
    bool tried;
    struct mapping {
        void *pages;
        size_t size;
    } mappings[MODULES];
} locked;

static void unlock(void)
{
    for (size_t i = 0; i < MODULES; i++) {
        struct mapping mapping = locked.mappings[i];
        locked.mappings[i].pages = NULL; /* first, since the program may fork */
        if (mapping.pages)
            sw_pages_unmap(mapping.pages, mapping.size);
    }
    locked.tried = false;
}

/* The part of the file that is loaded, which leaves out its debug information. */
static size_t loaded_size(const struct sw_loaded *module)
{
    const ElfW(Ehdr) *elf = (const void *)module->start;
    const ElfW(Phdr) *segments = (const void *)(module->start + elf->e_phoff);
    size_t size = 0;
    for (size_t i = 0; i < elf->e_phnum; i++)
        if (segments[i].p_type == PT_LOAD)
            size = SW_MAX(size, segments[i].p_offset + segments[i].p_filesz);
    return (size + SW_PAGE_SIZE - 1) & -SW_PAGE_SIZE;
}

static bool lock_module(uintptr_t address, uint64_t *room, struct mapping *mapping)
{
    const struct sw_loaded *module = sw_module_at(address);
    const char *path;
    if (!module || !sw_module_head(module->id, &path) || (mapping->size = loaded_size(module)) > *room)
        return false;
    long file = SW_SYSCALL(openat, AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return false;
    mapping->pages = sw_pages_lock_file((int)file, mapping->size);
    SW_SYSCALL(close, file);
    *room -= mapping->pages ? mapping->size : 0;
    return mapping->pages;
}

/* None for a program that locks memory itself, and so may need all of its allowance. */
static uint64_t allowance(void)
{
    char status[2048];
    struct rlimit limit = {0, 0};
    if (sw_read_text(sw_proc_directory, "status", status, sizeof status) > 0 &&
        sw_number_after(status, "\nVmLck:", 0) == 0)
        SW_SYSCALL(prlimit64, 0, RLIMIT_MEMLOCK, NULL, &limit);
    return limit.rlim_cur / PART_OF_ALLOWANCE;
}

static void lock(uint64_t high)
{
    const uintptr_t code[MODULES] = {(uintptr_t)lock, (uintptr_t)gnu_get_libc_version(), getauxval(AT_BASE),
                                     sw_probe_code_address()};
    uint64_t room = SW_MIN(high / PART_OF_HIGH, allowance());
    bool all = true;
    locked.tried = true;
    for (size_t i = 0; i < MODULES; i++)
        all &= !code[i] || lock_module(code[i], &room, &locked.mappings[i]);
    if (!all)
        sw_note(SW_NOTE_INFO,
                "the watcher's code could not be locked in memory, so records may stop above memory.high");
}

static void review(const struct sw_watcher_tick *tick)
{
    const uint64_t *value = tick->reading->value;
    uint64_t high = value[SW_COUNTER_CGROUP_HIGH_BYTES], used = value[SW_COUNTER_CGROUP_BYTES];
    if (!high || high != value[SW_COUNTER_CGROUP_LIMIT_BYTES] || used < high / 2)
        unlock();
    else if (!locked.tried && used >= high / 3 * 2)
        lock(high);
}

const struct sw_feature sw_feature_locked_code = {
    .reset = unlock, .interval = review, .checkpoint = review, .close = unlock};
