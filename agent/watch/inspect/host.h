/* The process whose stacks are unwound: the watcher's own, or the one that `selfwatch attach` examines.
 * The code of this folder reaches it through here alone. Context: watcher or tool. */
#pragma once
#include "agent/abi/records.h"
#include "agent/core/base/base.h"

/* A module as it is loaded now. */
struct sw_loaded {
    uint32_t id;
    uint32_t first_seen; /* sw_unloads at the time */
    bool permanent, is_agent;
    uintptr_t start, end, bias;
    uintptr_t unwind_index; /* its .eh_frame_hdr, or 0 */
    uintptr_t link_map;
};

struct sw_host {
    size_t (*read_memory)(void *to, uintptr_t from, size_t size);
    const struct sw_loaded *(*module_at)(uintptr_t address);
    uintptr_t (*frame_address)(uint64_t frame); /* the reverse of sw_module_frame */
    uint64_t (*thread_cpu_ns)(int tid);
    void *(*allocate)(size_t size); /* zeroed, or NULL */
    void (*release)(void *block);
    void (*note)(enum sw_note_kind kind, const char *format, ...) __attribute__((format(printf, 2, 3)));
    /* The libc function whose system call a hook is making itself at `pc`; or 0. Asked only of a module that
     * `is_agent`. */
    uintptr_t (*direct_call_at)(uintptr_t pc);
};

/* Set once, before anything in this folder is called. */
extern const struct sw_host *sw_host;

/* The process's /proc/PID, held open so that it outlasts a chroot and never means a later process; or
 * negative. */
extern int sw_proc_directory;

/* Reads task/TID/NAME there and ends it with a NUL. Returns its length, or -errno. */
long sw_proc_read_task(int tid, const char *name, char *out, size_t size);

/* Copies the process's memory without faulting. Returns how many bytes from the start were readable. */
static inline size_t sw_read_memory(void *to, uintptr_t from, size_t size)
{
    return sw_host->read_memory(to, from, size);
}

/* NULL for an address in no module. Good until the next call. */
static inline const struct sw_loaded *sw_module_at(uintptr_t address)
{
    return sw_host->module_at(address);
}

/* The address as recordings hold it: a module's id and an address in its file. */
uint64_t sw_module_frame(uintptr_t address);
