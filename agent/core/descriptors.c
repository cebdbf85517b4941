#include "agent/core/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/core/capture.h"
#include "agent/core/io_targets.h"
#include "agent/core/pages.h"

#define CHUNK_DESCRIPTORS 4096U
#define MOST_CHUNKS 512U
/* Bits of an identity. */
#define KNOWN 1U
#define SOCKET 2U

static _Atomic(void *) chunks[MOST_CHUNKS];

struct sw_opener *sw_opener_of(unsigned fd)
{
    unsigned index = fd / CHUNK_DESCRIPTORS;
    struct sw_opener *chunk = index < MOST_CHUNKS ? atomic_load(&chunks[index]) : NULL;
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

void sw_descriptor_opened(int fd, struct sw_caller caller)
{
    unsigned index = (unsigned)fd / CHUNK_DESCRIPTORS;
    if (sw_self != &sw_ignored_thread)
        sw_io_target_reset(fd, 0);
    if (fd < SW_FIRST_TRACED_DESCRIPTOR || index >= MOST_CHUNKS || !sw_agent_on() ||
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
    SW_POKE(opener->file, sw_file_identity(fd, ""));
    SW_POKE(opener->opened_ns, sw_now());
    atomic_thread_fence(memory_order_release);
    sw_capture_stack_into(self, &caller, &opener->stack);
    sw_leave(self);
}

void sw_descriptor_closing(int fd)
{
    if (sw_self != &sw_ignored_thread)
        sw_io_target_reset(fd, 0);
    struct sw_opener *opener = sw_opener_of((unsigned)fd);
    if (!opener || !opener->stack || !sw_thread_current())
        return;
    /* No later socket has the same identity, so the stack can stay, in case this is a child of vfork. */
    if (SW_PEEK(opener->file) & SOCKET)
        SW_POKE(opener->vacant, true);
    else if (in_programs_table())
        atomic_store_explicit(&opener->stack, 0, memory_order_relaxed);
}

void sw_descriptors_closing(unsigned first, unsigned last, unsigned close_range_flags)
{
    if (close_range_flags & ~CLOSE_RANGE_UNSHARE || !in_programs_table())
        return;
    for (unsigned fd = first; fd <= last && fd < MOST_CHUNKS * CHUNK_DESCRIPTORS; fd++) {
        struct sw_opener *opener = sw_opener_of(fd);
        if (!opener)
            fd |= CHUNK_DESCRIPTORS - 1;
        else if (opener->stack)
            atomic_store_explicit(&opener->stack, 0, memory_order_relaxed);
    }
}
