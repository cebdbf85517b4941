#include "agent/watch/process/own_host.h"

#include "agent/core/base/notes.h"
#include "agent/core/base/private_heap.h"
#include "agent/core/glibc/direct.h"
#include "agent/core/threads/timer.h"
#include "agent/watch/process/modules.h"
#include "agent/watch/process/proc.h"

static uintptr_t direct_call_at(uintptr_t pc)
{
    /* A system call that is to be restarted has its pc moved back onto the instruction. */
    for (const struct sw_direct_site *site = sw_direct_sites; site < sw_direct_sites_end; site++)
        if (site->address - pc <= SW_SYSCALL_SIZE)
            return (uintptr_t)site->real->function;
    return 0;
}

const struct sw_host sw_own_host = {
    .read_memory = sw_read_own_memory,
    .module_at = sw_own_module_at,
    .frame_address = sw_own_frame_address,
    .thread_cpu_ns = sw_thread_cpu_ns,
    .allocate = sw_allocate,
    .release = sw_release,
    .note = sw_note,
    .direct_call_at = direct_call_at,
};
