#include "agent/watch/cpu/spins.h"

#include <sys/resource.h>

#include "agent/watch/cpu/threads.h"
#include "agent/watch/inspect/host.h"
#include "agent/watch/record/writer.h"

/* The samples of a thread that mostly sleeps are all alike too. */
#define MAX_WALL_FOR_CPU 4
#define MIN_REFUSALS_A_SECOND 1000

static struct {
    struct sw_spin_head head;
    uint64_t seen_ns;
} spins;

void sw_spins_forget(void)
{
    spins = (__typeof__(spins)){0};
}

static uint64_t limit_behind(int error)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    int resource = error == EMFILE   ? RLIMIT_NOFILE
                   : error == EFBIG  ? RLIMIT_FSIZE
                   : error == ENOMEM ? RLIMIT_AS
                                     : -1;
    if (resource >= 0)
        SW_SYSCALL(prlimit64, 0, resource, NULL, &limit);
    return limit.rlim_cur == RLIM_INFINITY ? 0 : limit.rlim_cur;
}

static void look_at_samples(struct sw_thread *thread, const struct sw_reading *before)
{
    const struct sw_spin *spin = &thread->spin;
    uint64_t began_ns = SW_PEEK(spin->last_began_ns), ended_ns = SW_PEEK(spin->last_ended_ns);
    struct sw_spin_window window = spin->last;
    bool fails = sw_spin_keeps_failing(&window);
    if (ended_ns < before->time_ns || ended_ns - began_ns > MAX_WALL_FOR_CPU * window.cpu_ns ||
        !(fails || sw_spin_stands_still(&window)))
        return;
    spins.seen_ns = ended_ns;
    spins.head = (struct sw_spin_head){.tid = (uint32_t)thread->watch.tid};
    if (!fails)
        return;
    const struct sw_loaded *module = sw_module_at(window.call);
    uintptr_t call = module && module->is_agent ? sw_host->direct_call_at(window.call) : window.call - 1;
    spins.head.error = window.error;
    spins.head.call = call ? sw_module_frame(call) : 0;
}

/* Samples can miss a quick call in a slow loop, so the hooks count the failures that a limit causes. */
static void look_at_refusals(const struct sw_reading *before, const struct sw_reading *now)
{
    uint64_t added = 0;
    struct sw_thread *latest = NULL;
    SW_EACH_THREAD(thread) {
        uint64_t count = SW_PEEK(thread->refusals.count);
        latest = count != thread->refusals.seen ? thread : latest;
        added += count - thread->refusals.seen;
        thread->refusals.seen = count;
    }
    uint64_t rate = added * SW_SECOND / SW_MAX(now->time_ns - before->time_ns, 1);
    if (!latest || rate < MIN_REFUSALS_A_SECOND)
        return;
    spins.seen_ns = now->time_ns;
    spins.head = (struct sw_spin_head){.tid = (uint32_t)latest->watch.tid,
                                       .error = SW_PEEK(latest->refusals.error),
                                       .wait_kind = SW_PEEK(latest->refusals.kind),
                                       .failures_a_second = rate};
}

void sw_spins_look(const struct sw_reading *before, const struct sw_reading *now)
{
    SW_EACH_THREAD(thread)
        if (sw_thread_known(thread))
            look_at_samples(thread, before);
    look_at_refusals(before, now);
}

bool sw_spun_since(uint64_t since_ns)
{
    return spins.seen_ns > since_ns;
}

void sw_spin_write(uint32_t incident, uint64_t since_ns)
{
    if (!sw_spun_since(since_ns))
        return;
    spins.head.limit = limit_behind(spins.head.error);
    sw_write_record(SW_RECORD_SPIN, incident, &spins.head, NULL, 0);
}
