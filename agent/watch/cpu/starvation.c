#include "agent/watch/cpu/starvation.h"

#include "agent/core/base/text.h"
#include "agent/core/threads/timer.h"
#include "agent/watch/cpu/pause_log.h"
#include "agent/watch/cpu/threads.h"
#include "agent/watch/inspect/host.h"
#include "agent/watch/process/cgroup.h"

/* Looks take at most one part in this many of a core. */
#define RESTRAINT 4000
#define MAX_GAP (10 * SW_SECOND)

static uint64_t looked_ns, next_ns;

/* What the threads did since the last look. */
struct demand {
    uint64_t cpu_ns;
    struct sw_schedule keenest; /* of the thread that ran or waited for longest */
};

struct sw_schedule sw_schedule_of(int tid)
{
    char text[96] = "";
    const char *at = text;
    struct sw_schedule schedule;
    sw_proc_read_task(tid, "schedstat", text, sizeof text);
    schedule.cpu_ns = sw_take_number(&at, 10);
    schedule.delay_ns = sw_take_number(&at, 10);
    schedule.turns = sw_take_number(&at, 10);
    return schedule;
}

void sw_starvation_forget(void)
{
    looked_ns = next_ns = 0;
}

static void add_thread(struct demand *demand, struct sw_thread *thread)
{
    struct sw_thread_watch *watch = &thread->watch;
    /* The clock is far cheaper than the file, and a wait is counted only once the thread has run. */
    uint64_t cpu_ns = sw_thread_cpu_ns(watch->tid);
    if (cpu_ns <= watch->scheduled_ns)
        return;
    struct sw_schedule now = sw_schedule_of(watch->tid);
    bool comparable = looked_ns && now.turns >= watch->turns && now.delay_ns >= watch->run_delay_ns &&
                      (watch->scheduled_ns || !thread->found);
    struct sw_schedule gain = {cpu_ns - watch->scheduled_ns, now.delay_ns - watch->run_delay_ns,
                               now.turns - watch->turns};
    watch->scheduled_ns = cpu_ns;
    watch->run_delay_ns = now.delay_ns;
    watch->turns = now.turns;
    if (!comparable)
        return;
    demand->cpu_ns += gain.cpu_ns;
    if (gain.cpu_ns + gain.delay_ns > demand->keenest.cpu_ns + demand->keenest.delay_ns)
        demand->keenest = gain;
}

/* The kernel counts a wait when it ends, so it may have begun before the last look. */
static void log_waits(enum sw_pause_cause cause, uint64_t now, uint64_t length, uint64_t count)
{
    uint64_t span = SW_MAX(now - looked_ns, length);
    if (length)
        sw_pause_log_add(
            (struct sw_pause_row){now - span, span, length, (uint32_t)SW_MAX(count, 1), cause, 0, 0, ""});
}

void sw_starvation_look(uint64_t now, bool last)
{
    if (last ? !looked_ns : now < next_ns)
        return;
    struct sw_throttling throttling = sw_cgroup_throttling(now);
    uint64_t began = sw_clock(CLOCK_THREAD_CPUTIME_ID);
    struct demand demand = {0};
    SW_EACH_THREAD(thread)
        if (sw_thread_known(thread))
            add_thread(&demand, thread);
    next_ns = now + SW_MIN((sw_clock(CLOCK_THREAD_CPUTIME_ID) - began) * RESTRAINT, MAX_GAP);

    uint64_t throttled = sw_throttled_ns(&throttling, demand.cpu_ns + demand.keenest.delay_ns);
    log_waits(SW_PAUSE_THROTTLED, now, throttled, throttling.periods);
    /* Other threads' run time, and the throttling, may both have fallen within this thread's wait. */
    uint64_t wanted = demand.keenest.cpu_ns + demand.keenest.delay_ns, explained = demand.cpu_ns + throttled;
    log_waits(SW_PAUSE_CPU_WAIT, now, wanted - SW_MIN(wanted, explained), demand.keenest.turns);
    looked_ns = now;
}
