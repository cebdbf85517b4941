#include "agent/watch/cpu/stops.h"

#include <sys/resource.h>

#include "agent/core/state/agent.h"
#include "agent/watch/cpu/memory_stalls.h"
#include "agent/watch/cpu/pause_log.h"
#include "agent/watch/cpu/starvation.h"

#define MIN_STOP (2 * SW_MILLISECOND)
/* Over this long, the usual delays of waking add up to far less than the shortest stop. */
#define DELAY_GAP (2 * SW_SECOND)

static struct {
    bool fresh; /* the thread has yet to sleep */
    bool was_late;
    uint64_t began_ns;
    struct waits {
        uint64_t blocks, major_faults;
    } waits;
    uint64_t delay_ns, delay_read_ns;
} nap;

static struct waits waits_so_far(void)
{
    struct rusage usage = {0};
    SW_SYSCALL(getrusage, RUSAGE_THREAD, &usage);
    return (struct waits){(uint64_t)usage.ru_nvcsw, (uint64_t)usage.ru_majflt};
}

void sw_stops_begin(void)
{
    uint64_t now = sw_now();
    nap = (__typeof__(nap)){.fresh = true, .began_ns = now, .waits = waits_so_far(), .delay_read_ns = now};
}

/* How long the watcher has waited for a CPU since this was last asked. */
static uint64_t new_delay_ns(uint64_t now)
{
    uint64_t before = nap.delay_ns;
    nap.delay_ns = SW_MAX(before, sw_schedule_of(sw_agent.watcher_tid).delay_ns);
    nap.delay_read_ns = now;
    nap.was_late = nap.delay_ns - before >= MIN_STOP;
    return nap.delay_ns - before;
}

void sw_stops_before_sleep(void)
{
    if (nap.fresh)
        return;
    if (sw_now() - nap.delay_read_ns >= (nap.was_late ? DELAY_GAP / 20 : DELAY_GAP))
        new_delay_ns(sw_now());
    nap.waits = waits_so_far();
    nap.began_ns = sw_now();
}

void sw_stops_after_sleep(uint64_t slept_ns)
{
    uint64_t now = sw_now(), span = now - nap.began_ns;
    nap.fresh = false;
    nap.was_late |= span >= slept_ns + MIN_STOP / 2;
    if (span < slept_ns + MIN_STOP)
        return;
    /* A thread that is only late, for want of a CPU or of quota, has blocked just once. */
    struct waits waits = waits_so_far();
    if (waits.blocks - nap.waits.blocks < 2)
        return;
    /* Near memory.high, the kernel throttles a watcher that faults its code back in. */
    if (waits.major_faults > nap.waits.major_faults && sw_memory_high_is_near())
        return;
    uint64_t explained = slept_ns + new_delay_ns(now);
    if (span >= explained + MIN_STOP)
        sw_pause_log_add(
            (struct sw_pause_row){nap.began_ns, span, span - explained, 1, SW_PAUSE_STOP, 0, 0, ""});
}
