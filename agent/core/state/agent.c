#include "agent/core/state/agent.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "agent/arch/symbol_versions.h"
#include "agent/core/base/notes.h"
#include "agent/core/base/pages.h"
#include "agent/core/base/real.h"
#include "agent/core/base/sandbox.h"
#include "agent/core/glibc/release.h"
#include "agent/core/state/parts.h"
#include "agent/core/state/run.h"

struct sw_agent sw_agent;
__thread bool sw_vfork_child_is_sandboxed;

/* On a page that the kernel clears in a copy of the process, but not in a child that shares its memory. */
static bool *own_memory;

static bool mark_own_memory(void)
{
    if (!(own_memory = sw_pages_map(SW_PAGE_SIZE)))
        return false;
    SW_SYSCALL(madvise, own_memory, SW_PAGE_SIZE, MADV_WIPEONFORK);
    return *own_memory = true;
}

static void note_bad_setting(void *context, const char *sentence)
{
    (void)context;
    /* The launcher has checked the settings, and has reported their faults itself. */
    if (!sw_agent.run.has_launcher || sw_agent.pid != sw_agent.run.root_pid)
        sw_note(SW_NOTE_BAD_SETTING, "%s", sentence);
}

static uint64_t address_space(void)
{
    struct rlimit all = {RLIM_INFINITY, RLIM_INFINITY}, data = all;
    SW_SYSCALL(prlimit64, 0, RLIMIT_AS, NULL, &all);
    SW_SYSCALL(prlimit64, 0, RLIMIT_DATA, NULL, &data);
    return SW_MIN(all.rlim_cur, data.rlim_cur);
}

static bool create_parts(void)
{
    for (const struct sw_core_part *part = sw_core_parts; part < sw_core_parts_end; part++)
        if (part->create && !part->create())
            return false;
    return true;
}

/* An emulator of system calls cannot offer robust lists, while a kernel refuses this one for its length.
 * Emulators mishandle what the agent relies on, such as signal frames and a new thread after fork. */
static bool kernel_is_emulated(void)
{
    return SW_SYSCALL(set_robust_list, NULL, 0) == -ENOSYS;
}

/* With no launcher to say why, the first process does. Beginning a run keeps its children quiet. */
static void tell_of_old_glibc(void)
{
    static const char line[] =
        "selfwatch: this program runs unwatched, because of a glibc before " SW_MIN_GLIBC "\n";
    sw_agent.tally->old_glibc++;
    if (sw_agent.run.inherited)
        return;
    SW_SYSCALL(write, STDERR_FILENO, line, sizeof line - 1);
    sw_run_begin();
}

static bool should_watch(void)
{
    unsigned filters = sw_run_join();
    if (filters > sw_agent.run.filters) {
        sw_agent.tally->sandboxed++;
        return false;
    }
    sw_agent.filtered = filters > 0;
    sw_agent.pid = (int)SW_SYSCALL(getpid);
    sw_settings_from_environment(&sw_agent.settings, environ, note_bad_setting, NULL);
    if (!sw_agent.run.inherited)
        sw_agent.run.root_pid = sw_agent.pid;
    if (!sw_agent.settings.watch_children && sw_agent.pid != sw_agent.run.root_pid)
        return false;

    if (!sw_glibc_is_supported()) {
        tell_of_old_glibc();
        return false;
    }
    /* valgrind's tools would report on the agent as if it were the program. */
    if (kernel_is_emulated() || sw_under_valgrind()) {
        sw_agent.tally->emulated++;
        return false;
    }
    uint64_t space = address_space();
    sw_agent.short_of_space = space < SW_AMPLE_ADDRESS_SPACE;
    if (space >= SW_MIN_ADDRESS_SPACE && mark_own_memory() && create_parts())
        return true;
    sw_agent.tally->cramped++;
    return false;
}

bool sw_agent_prepare(void)
{
    int phase = atomic_load(&sw_agent.phase);
    if (phase != SW_UNPREPARED)
        return phase == SW_ON;
    if (!sw_real_resolve() || !environ ||
        !atomic_compare_exchange_strong(&sw_agent.phase, &phase, SW_PREPARING))
        return false;
    int saved_errno = errno;
    bool watch = should_watch();
    errno = saved_errno;
    atomic_store(&sw_agent.phase, watch ? SW_ON : SW_OFF);
    return watch;
}

bool sw_in_own_process(void)
{
    return sw_agent_on() && !sw_vfork_child_is_sandboxed && *own_memory && SW_SYSCALL(getpid) == sw_agent.pid;
}

void sw_agent_forked(void)
{
    *own_memory = true;
    sw_agent.pid = (int)SW_SYSCALL(getpid);
    sw_agent.lost_samples = sw_agent.lost_stacks = 0;
    sw_agent.perf_rings = 0;
    sw_agent.named_events = 0;
}

const struct sw_lifecycle *sw_lifecycle(void)
{
    return sw_in_own_process() ? sw_agent.lifecycle : NULL;
}

bool sw_in_vfork_child(void)
{
    return sw_agent_on() && *own_memory && !sw_in_own_process();
}

void sw_wake_watcher(void)
{
    int tid = atomic_load(&sw_agent.watcher_tid);
    if (!tid || !*own_memory || atomic_exchange(&sw_agent.wake_sent, true))
        return;
    sw_signal_wake(tid);
}

void sw_agent_turn_off(void)
{
    SW_TELL_PARTS(turn_off);
}
