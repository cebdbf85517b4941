#include "agent/watch/cpu/cpu_sampler.h"

#include <errno.h>
#include <string.h>

#include "agent/core/base/notes.h"
#include "agent/core/base/text.h"
#include "agent/core/threads/timer.h"
#include "agent/watch/cpu/perf_ring.h"
#include "agent/watch/cpu/threads.h"
#include "agent/watch/record/feature.h"

#define FIRST_REVIEW (10 * SW_MILLISECOND)
#define LATER_REVIEWS (250 * SW_MILLISECOND)
#define SMALL_COPY (16 * SW_KIB)
#define LARGE_COPY (64 * SW_KIB)
#define USUAL_RING_SAMPLES 32U
#define RING_SPAN (30 * SW_MILLISECOND)
#define MAX_RING_SIZE (8 * SW_MIB)

struct event {
    struct sw_perf_ring ring;
    struct sw_thread *thread; /* NULL if this one is free */
    uint32_t birth, idle_reviews;
};

static struct {
    unsigned hurried, doublings;
    bool user_only, forbidden, used_perf;
    uint64_t reviewed_ns, review_gap;
    struct event events[SW_MAX_PERF_RINGS];
} sampler;

static void begin(void)
{
    memset(&sampler, 0, sizeof sampler);
}

static bool perf_wanted(void)
{
    unsigned choice = sw_agent.settings.cpu_timer;
    /* A seccomp filter may kill on perf_event_open. */
    return sampler.hurried && !sampler.forbidden && !sw_agent.short_of_space &&
           (choice == SW_TIMER_PERF || (choice == SW_TIMER_AUTO && !sw_agent.filtered));
}

static bool thread_is_there(const struct event *event)
{
    return sw_thread_known(event->thread) && event->thread->birth == event->birth;
}

static void close_event(struct event *event)
{
    if (thread_is_there(event)) {
        sw_timer_set_role(event->thread, SW_TIMER_SAMPLES);
        event->thread->watch.has_perf = false;
    }
    sw_perf_close(&event->ring);
    event->thread = NULL;
}

/* At high rates a ring must outlast the watcher's wait for a CPU. */
static size_t ring_samples(size_t copy_size)
{
    size_t samples = USUAL_RING_SAMPLES;
    while (samples * SW_SECOND / sw_agent.settings.cpu_hz < RING_SPAN && samples * copy_size < MAX_RING_SIZE)
        samples *= 2;
    return samples;
}

static long open_clock(struct event *event, int tid, size_t copy_size)
{
    event->ring.event = SW_EVENT_CPU;
    event->ring.kernel_frames = sw_profiling(SW_EVENT_CPU);
    event->ring.weight = SW_SECOND / sw_agent.settings.cpu_hz;
    event->ring.max_samples = ring_samples(copy_size);
    struct perf_event_attr attributes = {.type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_CPU_CLOCK,
                                         .sample_period = event->ring.weight,
                                         .exclude_kernel = sampler.user_only,
                                         .exclude_hv = 1};
    return sw_perf_open(&event->ring, &attributes, tid, copy_size);
}

static void open_event(struct event *event, struct sw_thread *thread, size_t copy_size)
{
    long result = open_clock(event, thread->watch.tid, copy_size);
    if ((result == -EACCES || result == -EPERM) && !sampler.user_only) {
        sampler.user_only = true;
        result = open_clock(event, thread->watch.tid, copy_size);
    }
    if (result == 0) {
        event->thread = thread;
        event->birth = thread->watch.birth;
        event->idle_reviews = 0;
        thread->watch.has_perf = sampler.used_perf = true;
        sw_timer_set_role(thread, sampler.user_only ? SW_TIMER_KERNEL_ONLY : SW_TIMER_RESTS);
    } else if (result == -ESRCH || result == -ENOMEM || result == -EMFILE) {
        thread->watch.perf_refused = true;
    } else {
        sampler.forbidden = true;
        sw_note(sw_agent.settings.cpu_timer == SW_TIMER_PERF ? SW_NOTE_FEATURE_OFF : SW_NOTE_INFO,
                "CPU samples come from thread timers, at the kernel's tick rate, because perf events are "
                "refused: %s",
                sw_error_text(result));
    }
}

/* A timer's handler walks in place, so it reaches the end of a stack of any size. */
static void review_depth(struct event *event)
{
    struct sw_thread *thread = event->thread;
    if (event->ring.short_copies < 2 || event->ring.short_copies < event->ring.samples / 200 ||
        !thread_is_there(event))
        return;
    bool can_grow = event->ring.copy_size == SMALL_COPY;
    close_event(event);
    if (can_grow)
        open_event(event, thread, LARGE_COPY);
    else
        thread->watch.perf_refused = true;
}

static struct event *event_of(const struct sw_thread *thread)
{
    for (struct event *event = sampler.events; event < sampler.events + SW_MAX_PERF_RINGS; event++)
        if (event->thread == thread)
            return event;
    return NULL;
}

static void review_threads(uint64_t now)
{
    sw_threads_notice();
    SW_EACH_THREAD(thread) {
        struct sw_thread_watch *watch = &thread->watch;
        struct event *event = event_of(thread);
        if (event && !thread_is_there(event)) {
            close_event(event);
            event = NULL;
        }
        if (!sw_thread_known(thread))
            continue;
        uint64_t cpu_ns = sw_thread_cpu_ns(watch->tid);
        bool busy = sampler.reviewed_ns && cpu_ns - watch->cpu_ns > (now - sampler.reviewed_ns) / 20;
        watch->cpu_ns = cpu_ns;
        if (watch->has_perf && event) {
            event->idle_reviews = busy ? 0 : event->idle_reviews + 1;
            if (event->idle_reviews > 8)
                close_event(event);
        } else if (busy && !watch->perf_refused && perf_wanted() && (event = event_of(NULL))) {
            open_event(event, thread, SMALL_COPY);
        }
    }
    sampler.reviewed_ns = now;
    sampler.review_gap = SW_MIN(SW_MAX(2 * sampler.review_gap, FIRST_REVIEW), LATER_REVIEWS);
}

uint64_t sw_cpu_sampler_work(uint64_t now)
{
    for (struct event *event = sampler.events; event < sampler.events + SW_MAX_PERF_RINGS; event++) {
        if (!event->thread)
            continue;
        sw_perf_drain(&event->ring);
        /* The event of a thread that has ended is always ready. */
        if (!perf_wanted() || !thread_is_there(event))
            close_event(event);
        else
            review_depth(event);
    }
    if (!perf_wanted())
        return UINT64_MAX;
    if (now >= sampler.reviewed_ns + sampler.review_gap)
        review_threads(now);
    return sampler.reviewed_ns + sampler.review_gap;
}

size_t sw_cpu_sampler_descriptors(struct pollfd out[SW_MAX_PERF_RINGS])
{
    size_t count = 0;
    for (struct event *event = sampler.events; event < sampler.events + SW_MAX_PERF_RINGS; event++)
        if (event->thread)
            out[count++] = (struct pollfd){.fd = event->ring.fd, .events = POLLIN};
    return count;
}

static void close_events(void)
{
    for (struct event *event = sampler.events; event < sampler.events + SW_MAX_PERF_RINGS; event++)
        if (event->thread)
            close_event(event);
    sampler.reviewed_ns = sampler.review_gap = 0;
}

void sw_cpu_sampler_speed_up(void)
{
    if (sampler.hurried++)
        return;
    sampler.used_perf = sampler.user_only = sampler.forbidden = false;
    sw_timers_set_period(SW_SECOND / sw_agent.settings.cpu_hz);
    SW_EACH_THREAD(thread)
        thread->watch.perf_refused = false;
}

static void set_background_pace(void)
{
    uint64_t hz = sw_agent.settings.cpu_background_hz;
    sw_timers_set_period(hz ? SW_SECOND / hz << sampler.doublings : 0);
}

void sw_cpu_sampler_widen(unsigned doublings)
{
    sampler.doublings = doublings;
    if (!sampler.hurried)
        set_background_pace();
}

bool sw_cpu_sampler_is_fast(void)
{
    return sampler.hurried;
}

void sw_cpu_sampler_slow_down(void)
{
    if (--sampler.hurried) {
        sw_cpu_sampler_work(sw_now());
        return;
    }
    set_background_pace();
    close_events();
}

bool sw_cpu_sampler_used_perf(void)
{
    return sampler.used_perf;
}

static const char *start(const struct sw_capture_request *request)
{
    (void)request;
    sw_cpu_sampler_speed_up();
    return NULL;
}

static void flush(bool last)
{
    (void)last;
    sw_cpu_sampler_work(sw_now());
}

const struct sw_event_source sw_source_cpu = {
    .start = start, .flush = flush, .stop = sw_cpu_sampler_slow_down};

static uint64_t work(const struct sw_watcher_tick *tick)
{
    return sw_cpu_sampler_work(tick->now);
}

const struct sw_feature sw_feature_cpu_sampler = {.begin = begin, .work = work, .close = close_events};
