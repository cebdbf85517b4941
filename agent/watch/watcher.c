#include "agent/watch/watcher.h"

#include "agent/core/base/futex.h"
#include "agent/core/program/callbacks.h"
#include "agent/core/program/readings.h"
#include "agent/watch/cases/cases.h"
#include "agent/watch/cases/requested_captures.h"
#include "agent/watch/cpu/budget.h"
#include "agent/watch/cpu/cpu_sampler.h"
#include "agent/watch/cpu/messages.h"
#include "agent/watch/cpu/named_sampler.h"
#include "agent/watch/cpu/stops.h"
#include "agent/watch/cpu/threads.h"
#include "agent/watch/heap/address_map.h"
#include "agent/watch/heap/heap_profile.h"
#include "agent/watch/io/call_profile.h"
#include "agent/watch/record/files.h"
#include "agent/watch/record/identity.h"
#include "agent/watch/record/recording_file.h"
#include "agent/watch/record/ring_writer.h"
#include "agent/watch/record/writer.h"
#include "agent/watch/totals/meters.h"
#include "agent/watch/unhooked_changes.h"

/* Each step calls the features in this order. A comment says why a row must stand where it does. */
// clang-format off
#define FEATURES(X) \
    X(files)              /* first: the others write records */ \
    X(locked_code)        /* early: memory may be running out */ \
    X(address_map) \
    X(breakpoints) \
    X(loop_stall) \
    X(threads)            /* the looks that follow see only the threads that this one has noticed */ \
    X(pause_log) \
    X(lock_waits) \
    X(call_profile) \
    X(counters) \
    X(meters) \
    X(published_counters) /* after the meters, whose interval it copies */ \
    X(missed_beats) \
    X(workload) \
    X(requested_captures) \
    X(rules)              /* after all that they judge, and before the samplers that they speed up */ \
    X(heap_profile) \
    X(alloc_profile) \
    X(io_totals) \
    X(cpu_sampler) \
    X(sources)            /* after the profiles and the sampler that it starts */ \
    X(named_sampler)      /* after the sources, so that CPU rings come first for locked memory */ \
    X(lock_profile)       /* after the sources, whose last flush settles the stacks of its samples */ \
    X(budget)
// clang-format on

#define DECLARE(name) extern const struct sw_feature sw_feature_##name;
#define ADDRESS(name) &sw_feature_##name,
FEATURES(DECLARE)
static const struct sw_feature *const features[] = {FEATURES(ADDRESS) NULL};

#define EACH_FEATURE(step, ...)          \
    for (size_t i = 0; features[i]; i++) \
        if (features[i]->step)           \
    features[i]->step(__VA_ARGS__)

static struct {
    bool set_up, concluded;
    atomic_bool must_leave;
    uint64_t look_gap_ns, looks_per_interval, looks; /* looks are counted from the start */
    uint64_t wake_ns;
    struct sw_reading reading;
} watcher;

static uint64_t next_look_ns(void)
{
    return sw_process_began_ns() + (watcher.looks + 1) * watcher.look_gap_ns;
}

static struct sw_watcher_tick tick_at(uint64_t now)
{
    return (struct sw_watcher_tick){.now = now, .reading = &watcher.reading};
}

void sw_watcher_forked(void)
{
    EACH_FEATURE(fork);
}

void sw_watcher_reset(void)
{
    watcher = (__typeof__(watcher)){.look_gap_ns = sw_look_gap_ns(),
                                    .looks_per_interval = sw_looks_per_interval(),
                                    .reading.time_ns = sw_process_began_ns()};
    watcher.wake_ns =
        sw_agent.settings.watch_profile ? sw_process_began_ns() + 10 * SW_MILLISECOND : next_look_ns();
    EACH_FEATURE(reset);
}

static void set_up(void)
{
    if (watcher.set_up)
        return;
    watcher.set_up = true;
    EACH_FEATURE(begin);
}

static void publish(void)
{
    struct sw_ring_rule rules[SW_RING_MAX_RULES];
    struct sw_vector meters = {0};
    sw_ring_publish(&watcher.reading, rules, sw_cases_describe(rules),
                    sw_meters_describe(&meters) ? &meters : NULL);
    sw_vector_free(&meters);
}

void sw_watcher_open_files(void)
{
    set_up();
    sw_files_open();
}

void sw_watcher_collect(void)
{
    set_up();
    sw_messages_collect();
    if (!watcher.concluded) {
        sw_named_sampler_work();
        sw_call_profile_collect();
    }
    uint64_t due = sw_cpu_sampler_work(sw_now());
    watcher.wake_ns = SW_MIN(watcher.wake_ns, due);
}

void sw_watcher_serve_own_captures(void)
{
    if (watcher.concluded)
        return;
    sw_watcher_open_files();
    sw_watcher_collect();
    sw_address_map_update();
    sw_threads_notice();
    struct sw_watcher_tick tick = tick_at(sw_now());
    sw_requested_captures_work(&tick);
    sw_watcher_work();
}

static void end_interval(void)
{
    struct sw_reading before = watcher.reading;
    sw_counters_read(&watcher.reading);
    sw_budget_review(&watcher.reading);
    struct sw_watcher_tick tick = {
        .now = watcher.reading.time_ns, .reading = &watcher.reading, .before = &before};
    EACH_FEATURE(interval, &tick);
    sw_files_open();
    publish();
    if (!sw_watcher_may_stay(watcher.reading.value[SW_COUNTER_THREADS]))
        sw_watcher_dismiss();
}

static void checkpoint(void)
{
    struct sw_reading reading = watcher.reading;
    sw_counters_read(&reading);
    struct sw_watcher_tick tick = {.now = reading.time_ns, .reading = &reading};
    EACH_FEATURE(checkpoint, &tick);
}

static void look(uint64_t now)
{
    uint64_t intervals = watcher.looks / watcher.looks_per_interval;
    watcher.looks = (now - sw_process_began_ns()) / watcher.look_gap_ns;
    struct sw_watcher_tick tick = tick_at(now);
    EACH_FEATURE(look, &tick);
    /* After a stop, the next boundary may be too close to measure a rate over. */
    if (watcher.looks / watcher.looks_per_interval > intervals &&
        now - watcher.reading.time_ns >= sw_agent.settings.watch_interval / 2)
        end_interval();
    else if (sw_heap_profile_is_stale() ||
             (!sw_recording_wanted() && sw_process()->flags & SW_PROCESS_ROOT)) {
        checkpoint();
        sw_watcher_open_files();
    }
}

void sw_watcher_work(void)
{
    if (watcher.concluded)
        return;
    set_up();
    sw_messages_collect();
    sw_call_profile_collect();
    sw_address_map_update();
    uint64_t now = sw_now();
    if (now >= next_look_ns())
        look(now);
    if (sw_published_is_missed())
        checkpoint();
    struct sw_watcher_tick tick = tick_at(now);
    uint64_t due = next_look_ns();
    for (size_t i = 0; features[i]; i++)
        if (features[i]->work)
            due = SW_MIN(due, features[i]->work(&tick));
    if (sw_cases_wrote_incident())
        sw_watcher_open_files();
    else if (sw_writer_full())
        sw_writer_flush();
    watcher.wake_ns = due;
    sw_callbacks_release();
}

void sw_watcher_sleep(void)
{
    struct pollfd ready[SW_MAX_PERF_RINGS + SW_MAX_NAMED_RINGS];
    size_t count = watcher.set_up ? sw_cpu_sampler_descriptors(ready) : 0;
    count += watcher.set_up ? sw_named_sampler_descriptors(ready + count) : 0;
    uint64_t now = sw_now(), timeout_ns = watcher.wake_ns > now ? watcher.wake_ns - now : 0;
    /* libunwind unblocks the signal for moments, so one that was sent during work may be gone already. */
    if (sw_agent.wake_sent)
        timeout_ns = 0;
    else if (watcher.concluded)
        timeout_ns = SW_FOR_EVER;
    sw_stops_before_sleep();
    uint64_t slept_ns = sw_signal_sleep(ready, count, timeout_ns);
    sw_agent.wake_sent = false;
    if (!watcher.concluded)
        sw_stops_after_sleep(slept_ns);
}

void sw_watcher_conclude(void)
{
    sw_watcher_collect();
    sw_files_want();
    struct sw_watcher_tick tick = {.now = sw_now(), .reading = &watcher.reading, .last = true};
    EACH_FEATURE(last_look, &tick);
    sw_counters_read(&watcher.reading);
    EACH_FEATURE(end, &tick);
    EACH_FEATURE(close);
    sw_ring_close();
    watcher.concluded = true;
}

void sw_watcher_write_end(enum sw_end_kind kind, int status)
{
    sw_writer_write_notes();
    sw_write_record(SW_RECORD_END, 0, &(struct sw_end_head){kind, status}, NULL, 0);
    sw_writer_flush();
}

void sw_watcher_resume(void)
{
    watcher.concluded = false;
    sw_counters_write(&watcher.reading);
    sw_watcher_open_files();
}

void sw_watcher_pause(void)
{
    if (!watcher.set_up)
        return;
    EACH_FEATURE(close);
    /* There may be no next thread, and then these are the last figures. */
    if (sw_recording_wanted() && !watcher.concluded && watcher.looks < watcher.looks_per_interval)
        checkpoint();
}

bool sw_watcher_must_leave(void)
{
    return watcher.must_leave;
}

void sw_watcher_dismiss(void)
{
    watcher.must_leave = true;
}
