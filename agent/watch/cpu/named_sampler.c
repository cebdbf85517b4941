#include "agent/watch/cpu/named_sampler.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "agent/core/base/notes.h"
#include "agent/core/base/private_heap.h"
#include "agent/core/base/text.h"
#include "agent/core/state/agent.h"
#include "agent/settings/named_events.h"
#include "agent/watch/cpu/breakpoints.h"
#include "agent/watch/cpu/perf_ring.h"
#include "agent/watch/cpu/regions.h"
#include "agent/watch/cpu/threads.h"
#include "agent/watch/record/feature.h"
#include "agent/watch/record/writer.h"

#define COPY_SIZE (16 * SW_KIB)

/* One event on one thread. */
struct probe {
    struct sw_perf_ring ring;
    struct sw_thread *thread;
    uint32_t birth;
};

struct source {
    struct perf_event_attr attributes;
    unsigned users;
    long error; /* the latest */
};

static struct {
    struct source *sources; /* by event; these two are allocated at the first start */
    struct probe *probes;
    size_t probe_count;
    uint32_t announced; /* a bit for each event */
} sampler;

static long read_text(const char *path, char *out, size_t size)
{
    return sw_read_text(AT_FDCWD, path, out, size);
}

static long attributes_of(const char *name, struct perf_event_attr *attributes)
{
    if (sw_is_breakpoint(name))
        return sw_breakpoint_attributes(name, attributes);
    return sw_event_attributes(name, read_text, attributes);
}

static void refuse(int event, long error)
{
    char text[SW_EVENT_EXPLANATION_SIZE];
    struct sw_phrase phrase = sw_phrase_in(text, sizeof text);
    sw_event_explain(sw_event_name(event), error, &phrase);
    sw_note(SW_NOTE_FEATURE_OFF, "%s", text);
    sampler.sources[event].error = error;
}

/* Rings are locked memory, of which only root has plenty. */
static size_t samples_in_next_ring(void)
{
    size_t samples = sampler.probe_count < 2 ? 128 : sampler.probe_count < 8 ? 32 : 8;
    return SW_SYSCALL(geteuid) == 0 ? 4 * samples : samples;
}

static long open_probe(int event, struct sw_thread *thread)
{
    if (sampler.probe_count == SW_MAX_NAMED_RINGS)
        return -EMFILE;
    if (sw_agent.short_of_space)
        return -SW_EVENT_NO_SPACE;
    /* A seccomp filter may kill on perf_event_open. */
    if (sw_agent.filtered && sw_agent.settings.cpu_timer != SW_TIMER_PERF)
        return -SW_EVENT_FILTERED;
    struct perf_event_attr *attributes = &sampler.sources[event].attributes;
    struct probe *probe = &sampler.probes[sampler.probe_count];
    *probe = (struct probe){.ring = {.event = (enum sw_event)event,
                                     .counted = true,
                                     .kernel_frames = true,
                                     .max_samples = samples_in_next_ring()},
                            .thread = thread,
                            .birth = thread->watch.birth};
    size_t copy_size = sw_breakpoint_fit_ring(&probe->ring, COPY_SIZE);
    long result = sw_perf_open(&probe->ring, attributes, thread->watch.tid, copy_size);
    if (result == -EACCES && !attributes->exclude_kernel && !sw_event_needs_kernel(sw_event_name(event))) {
        attributes->exclude_kernel = attributes->exclude_hv = 1;
        result = sw_perf_open(&probe->ring, attributes, thread->watch.tid, copy_size);
    }
    sampler.probe_count += result == 0;
    return result;
}

static void open_probes(void)
{
    sw_threads_notice();
    SW_EACH_THREAD(thread) {
        uint32_t missing = sw_thread_known(thread) ? sw_agent.named_events & ~thread->watch.named_events : 0;
        thread->watch.named_events |= missing;
        for (; missing; missing &= missing - 1) {
            int event = __builtin_ctz(missing);
            long result = open_probe(event, thread);
            if (result < 0 && result != -ESRCH)
                refuse(event, result);
        }
    }
}

/* Closes the rings of these events, and those of threads that have ended. */
static void close_probes(uint32_t events)
{
    for (size_t i = sampler.probe_count; i--;) {
        struct probe *probe = &sampler.probes[i];
        if (events >> probe->ring.event & 1 || !sw_thread_known(probe->thread) ||
            probe->thread->birth != probe->birth) {
            sw_perf_close(&probe->ring);
            *probe = sampler.probes[--sampler.probe_count];
        }
    }
    if (events)
        SW_EACH_THREAD(thread)
            thread->watch.named_events &= ~events;
}

static long prepare(int event)
{
    const char *name = sw_event_name(event);
    if (!(sampler.announced >> event & 1) && !sw_is_mark(name))
        sw_write_record(SW_RECORD_EVENT_NAME, 0, &(struct sw_event_name_head){.event = (uint32_t)event}, name,
                        strlen(name) + 1);
    sampler.announced |= 1U << event;
    long result = attributes_of(name, &sampler.sources[event].attributes);
    /* A child that runs another program is not expected to have the function. */
    if (result < 0 && (result != -SW_EVENT_NO_MODULE || sw_agent.pid == sw_agent.run.root_pid))
        refuse(event, result);
    return result;
}

long sw_named_sampler_start(int event)
{
    if (!sampler.probes)
        sampler.probes = sw_allocate(SW_MAX_NAMED_RINGS * sizeof *sampler.probes);
    if (!sampler.sources && sampler.probes)
        sampler.sources = sw_allocate(SW_EVENT_LIMIT * sizeof *sampler.sources);
    if (!sampler.sources)
        return -ENOMEM;
    struct source *source = &sampler.sources[event];
    if (!source->users++ && (source->error = prepare(event)) == 0) {
        sw_agent.named_events |= 1U << event;
        open_probes();
    }
    for (struct probe *probe = sampler.probes; probe < sampler.probes + sampler.probe_count; probe++)
        if ((int)probe->ring.event == event)
            return 0;
    /* New threads need not wait for an event that no thread can have. */
    if (source->error) {
        sw_agent.named_events &= ~(1U << event);
        close_probes(1U << event);
    }
    return source->error;
}

void sw_named_sampler_stop(int event)
{
    if (!sampler.sources || --sampler.sources[event].users)
        return;
    sw_agent.named_events &= ~(1U << event);
    close_probes(1U << event);
}

static void start_mark(const char *name)
{
    int event = sw_event_claim(name, strlen(name));
    if (event != SW_NO_EVENT)
        sw_named_sampler_start(event);
}

static void begin(void)
{
    memset(&sampler, 0, sizeof sampler);
    sw_regions_begin();
    if (*sw_agent.settings.watch_begin) {
        start_mark(SW_BEGIN_EVENT);
        start_mark(SW_END_EVENT);
    }
    for (int event = SW_FIRST_NAMED_EVENT; event < SW_EVENT_LIMIT; event++)
        if (sw_agent.settings.watch_profile >> event & 1)
            sw_named_sampler_start(event);
}

/* The rings take address space that the program now needs. */
static void give_up_all(void)
{
    for (uint32_t events = atomic_exchange(&sw_agent.named_events, 0); events; events &= events - 1)
        refuse(__builtin_ctz(events), -SW_EVENT_NO_SPACE);
    close_probes(UINT32_MAX);
}

void sw_named_sampler_work(void)
{
    if (!sw_agent.named_events)
        return;
    uint64_t began_ns = sw_now();
    close_probes(0);
    if (sw_agent.short_of_space)
        give_up_all();
    open_probes();
    for (struct probe *probe = sampler.probes; probe < sampler.probes + sampler.probe_count; probe++)
        sw_perf_drain(&probe->ring);
    sw_regions_settle(began_ns, false);
}

size_t sw_named_sampler_descriptors(struct pollfd out[SW_MAX_NAMED_RINGS])
{
    for (size_t i = 0; i < sampler.probe_count; i++)
        out[i] = (struct pollfd){.fd = sampler.probes[i].ring.fd, .events = POLLIN};
    return sampler.probe_count;
}

static void close_events(void)
{
    if (sw_agent.named_events)
        close_probes(UINT32_MAX);
    sw_regions_settle(sw_now(), true);
}

static uint64_t work(const struct sw_watcher_tick *tick)
{
    (void)tick;
    sw_named_sampler_work();
    return UINT64_MAX;
}

const struct sw_feature sw_feature_named_sampler = {.begin = begin, .work = work, .close = close_events};
