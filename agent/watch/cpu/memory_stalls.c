/* The watcher is throttled too when it allocates, so this takes no memory, and a look may come seconds late.
 */
#include "agent/watch/cpu/memory_stalls.h"

#include <string.h>
#include <sys/resource.h>

#include "agent/watch/cpu/pause_log.h"
#include "agent/watch/cpu/threads.h"
#include "agent/watch/inspect/host.h"
#include "agent/watch/process/cgroup.h"
#include "analyzers/detect/memory_limit.h"

/* Reclaiming file cache takes a smaller part of the time than this, and is not worth a look at every thread.
 */
#define MIN_STALLED_PART 10

static struct {
    uint64_t looked_ns, total_ns, faults;
    bool is_severe;
    struct sw_stall_joiner joiner;
} stalls;

void sw_memory_stalls_forget(void)
{
    memset(&stalls, 0, sizeof stalls);
}

bool sw_memory_high_is_near(void)
{
    return stalls.total_ns;
}

bool sw_memory_stall_is_severe(void)
{
    return stalls.is_severe;
}

/* A thread that keeps faulting its code back in spends its stall reclaiming, and so seems to run. */
static uint64_t programs_major_faults(void)
{
    struct rusage all = {0}, own = {0};
    SW_SYSCALL(getrusage, RUSAGE_SELF, &all);
    SW_SYSCALL(getrusage, RUSAGE_THREAD, &own);
    return (uint64_t)(all.ru_majflt - own.ru_majflt);
}

static bool any_thread_is_held(void)
{
    SW_EACH_THREAD(thread) {
        char text[64] = "";
        if (sw_thread_known(thread))
            sw_proc_read_task(thread->watch.tid, "stat", text, sizeof text);
        const char *name_end = strrchr(text, ')');
        if (name_end && strncmp(name_end, ") D", 3) == 0)
            return true;
    }
    return false;
}

static void add(const struct sw_memory_stall *stall)
{
    struct sw_pause_row ended[2];
    unsigned count =
        sw_join_stall(&stalls.joiner, stall, SW_MAX(sw_agent.settings.pause_threshold, SW_SECOND), ended);
    for (unsigned i = 0; i < count; i++)
        sw_pause_log_add(ended[i]);
}

void sw_memory_stalls_look(bool last)
{
    bool is_above;
    uint64_t total = sw_cgroup_stalled_ns(&is_above), now = total ? sw_now() : 0;
    uint64_t faults = total ? programs_major_faults() : 0;
    struct sw_memory_stall stall = {0};
    if (is_above && stalls.looked_ns && total > stalls.total_ns) {
        stall = (struct sw_memory_stall){stalls.looked_ns, now - stalls.looked_ns, total - stalls.total_ns,
                                         false};
        stall.is_held = stall.stalled_ns >= stall.span_ns / MIN_STALLED_PART &&
                        (faults > stalls.faults || any_thread_is_held());
    }
    stalls.is_severe = stall.is_held && stall.stalled_ns >= stall.span_ns / 2;
    stalls.looked_ns = now;
    stalls.total_ns = total;
    stalls.faults = faults;
    add(&stall);
    if (last)
        add(&(struct sw_memory_stall){0});
}
