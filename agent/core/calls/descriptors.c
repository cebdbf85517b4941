#include "agent/core/calls/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/core/base/pages.h"
#include "agent/core/calls/count_files.h"
#include "agent/core/calls/io_calls.h"
#include "agent/core/stacks/capture.h"

#define CHUNK_DESCRIPTORS 4096U
#define MAX_CHUNKS 512U
/* Bits of an identity. */
#define KNOWN 1U
#define SOCKET 2U

static _Atomic(void *) chunks[MAX_CHUNKS];

struct sw_opener *sw_opener_of(unsigned fd)
{
    unsigned index = fd / CHUNK_DESCRIPTORS;
    struct sw_opener *chunk = index < MAX_CHUNKS ? atomic_load(&chunks[index]) : NULL;
    return chunk ? &chunk[fd % CHUNK_DESCRIPTORS] : NULL;
}

uint32_t sw_file_identity(int directory, const char *name)
{
    struct stat facts = {0};
    /* A network file system need not ask its server. */
    long error = SW_SYSCALL(newfstatat, directory, name, &facts, AT_EMPTY_PATH | AT_STATX_DONT_SYNC);
    if (error == -EINVAL)
        error = SW_SYSCALL(newfstatat, directory, name, &facts, AT_EMPTY_PATH);
    uint32_t hash = (uint32_t)sw_mix(sw_mix(facts.st_dev) ^ facts.st_ino) & ~SOCKET;
    return error ? 0 : hash | KNOWN | (S_ISSOCK(facts.st_mode) ? SOCKET : 0);
}

/* The watcher and the child of vfork have this memory, but descriptors of their own. */
static bool in_programs_table(void)
{
    return sw_thread_current() && sw_in_own_process();
}

/* Fills in *identity if it is 0. */
static void trace(int fd, uint32_t *identity, struct sw_caller caller)
{
    unsigned index = (unsigned)fd / CHUNK_DESCRIPTORS;
    if (fd < SW_FIRST_TRACED_DESCRIPTOR || index >= MAX_CHUNKS || !sw_agent_on() ||
        !sw_agent.settings.kinds[SW_INCIDENT_FD].enabled || sw_vfork_child_is_sandboxed ||
        !sw_thread_current() || !sw_pages_once(&chunks[index], CHUNK_DESCRIPTORS * sizeof(struct sw_opener)))
        return;
    struct sw_opener *opener = sw_opener_of((unsigned)fd);
    /* A child of vfork may take a vacant entry: its file will not be the one that the watcher finds there. */
    if (opener->stack && !SW_PEEK(opener->vacant) && !in_programs_table())
        return;
    atomic_store_explicit(&opener->stack, 0, memory_order_relaxed);
    SW_POKE(opener->vacant, false);
    struct sw_thread *self = sw_enter();
    if (!self)
        return;
    if (!*identity)
        *identity = sw_file_identity(fd, "");
    SW_POKE(opener->file, *identity);
    SW_POKE(opener->opened_ns, sw_now());
    atomic_thread_fence(memory_order_release);
    (self->io.timed >= SW_IO_ALL_TIMED ? sw_capture_frequent_stack : sw_capture_stack_into)(self, &caller,
                                                                                            &opener->stack);
    sw_leave(self);
}

static void forget_file(int fd)
{
    if (sw_self == &sw_ignored_thread)
        return;
    sw_io_target_reset(fd, 0);
    sw_count_file_forget(fd);
}

void sw_descriptor_opened(int fd, struct sw_caller caller)
{
    forget_file(fd);
    trace(fd, &(uint32_t){0}, caller);
}

/* A server that opens one file for each request is spared the system calls that say what it is. If another
 * file has taken the path, the watcher finds that the identity is not the one here, and gives no stack. */
void sw_file_opened(struct sw_thread *self, int fd, const char *path, struct sw_caller caller)
{
    uint64_t hash = sw_io_path_hash(path);
    sw_count_file_forget(fd);
    self->io.last_opened = fd;
    self->io.last_file = (uint32_t)(hash % SW_COUNT_OF(self->files));
    struct sw_known_file *file = &self->files[self->io.last_file];
    if (self->io.timed < SW_IO_ALL_TIMED || file->path_hash != hash || path[0] != '/' ||
        strncmp(path, "/proc/", 6) == 0 || strncmp(path, "/dev/", 5) == 0)
        *file = (struct sw_known_file){.path_hash = hash};
    trace(fd, &file->identity, caller);
    sw_io_target_reset(fd, file->target ? file->target : SW_PATH_HINT(hash));
}

/* Returns whether a busy thread is closing the file that it opened last, which a child of vfork hardly would.
 */
static bool remember_target(int fd)
{
    struct sw_thread *self = sw_self;
    const uint32_t *descriptor =
        self->real && fd == self->io.last_opened && fd > 0 ? sw_io_descriptor(fd) : NULL;
    if (!descriptor)
        return false;
    struct sw_known_file *file = &self->files[self->io.last_file];
    uint32_t state = SW_PEEK(*descriptor),
             hint = SW_PATH_HINT(file->path_hash) * SW_MAX_IO_TARGETS | SW_TARGET_KNOWN;
    if (state % SW_MAX_IO_TARGETS && state - state % SW_MAX_IO_TARGETS == hint)
        file->target = state;
    self->io.last_opened = 0;
    return self->io.timed >= SW_IO_ALL_TIMED;
}

void sw_descriptor_closing(int fd)
{
    bool in_passing = remember_target(fd);
    forget_file(fd);
    struct sw_opener *opener = sw_opener_of((unsigned)fd);
    if (!opener || !opener->stack || !sw_thread_current())
        return;
    /* No later socket has the same identity, so the stack can stay, in case this is a child of vfork. */
    if (SW_PEEK(opener->file) & SOCKET)
        SW_POKE(opener->vacant, true);
    else if (in_passing || in_programs_table())
        atomic_store_explicit(&opener->stack, 0, memory_order_relaxed);
}

void sw_descriptors_closing(unsigned first, unsigned last, unsigned close_range_flags)
{
    if (close_range_flags & ~CLOSE_RANGE_UNSHARE || !in_programs_table())
        return;
    sw_count_files_forget(first, last);
    for (unsigned fd = first; fd <= last && fd < MAX_CHUNKS * CHUNK_DESCRIPTORS; fd++) {
        struct sw_opener *opener = sw_opener_of(fd);
        if (!opener)
            fd |= CHUNK_DESCRIPTORS - 1;
        else if (opener->stack)
            atomic_store_explicit(&opener->stack, 0, memory_order_relaxed);
    }
}
