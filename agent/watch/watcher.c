#include "agent/watch/watcher.h"

#include "agent/core/heap/heap_sampler.h"
#include "agent/core/locks/lock_samples.h"
#include "agent/core/program/callback_thread.h"
#include "agent/core/program/callbacks.h"
#include "agent/core/program/readings.h"
#include "agent/watch/cases/cases.h"
#include "agent/watch/cases/missed_beats.h"
#include "agent/watch/cases/requested_captures.h"
#include "agent/watch/cpu/budget.h"
#include "agent/watch/cpu/cpu_sampler.h"
#include "agent/watch/cpu/loop_stall.h"
#include "agent/watch/cpu/messages.h"
#include "agent/watch/cpu/named_sampler.h"
#include "agent/watch/cpu/pause_log.h"
#include "agent/watch/cpu/stops.h"
#include "agent/watch/cpu/threads.h"
#include "agent/watch/heap/address_map.h"
#include "agent/watch/heap/alloc_profile.h"
#include "agent/watch/heap/heap_profile.h"
#include "agent/watch/inspect/identity.h"
#include "agent/watch/io/call_profile.h"
#include "agent/watch/io/io_totals.h"
#include "agent/watch/locks/lock_profile.h"
#include "agent/watch/record/recording_file.h"
#include "agent/watch/record/ring_writer.h"
#include "agent/watch/record/writer.h"
#include "agent/watch/totals/meters.h"
#include "agent/watch/totals/published_counters.h"
#include "agent/watch/totals/sources.h"
#include "agent/watch/unhooked_changes.h"

#define MAX_LOOK_GAP (250 * SW_MILLISECOND)

enum files { FILES_UNDECIDED, FILES_MADE, FILES_FORBIDDEN };
static _Atomic int files;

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

uint64_t sw_watcher_look_gap_ns(void)
{
    return watcher.look_gap_ns;
}

void sw_watcher_reset(void)
{
    sw_loop_stall_follow(NULL);
    const struct sw_settings *settings = &sw_agent.settings;
    uint64_t longest = SW_MIN(MAX_LOOK_GAP, SW_MIN(settings->deadlock_after, settings->stall_after) / 2);
    watcher = (__typeof__(watcher)){.looks_per_interval = (settings->watch_interval + longest - 1) / longest};
    watcher.look_gap_ns = settings->watch_interval / watcher.looks_per_interval;
    watcher.reading.time_ns = sw_process_began_ns();
    watcher.wake_ns = settings->watch_profile ? sw_process_began_ns() + 10 * SW_MILLISECOND : next_look_ns();
    files = FILES_UNDECIDED;
    sw_sources_reset();
    sw_heap_capture(0);
    sw_lock_tally_reset();
    sw_lock_samples_reset();
    sw_budget_begin();
    sw_recording_begin();
    sw_ring_begin();
    sw_counters_begin();
    sw_meters_begin();
    sw_pause_log_forget();
    sw_published_forget();
}

static void set_up(void)
{
    if (watcher.set_up)
        return;
    watcher.set_up = true;
    sw_missed_beats_begin();
    sw_orders_begin();
    sw_writer_begin();
    sw_identity_write();
    sw_heap_profile_begin();
    sw_alloc_profile_begin();
    sw_io_totals_begin();
    sw_lock_profile_begin();
    sw_call_profile_begin();
    sw_cpu_sampler_begin();
    sw_sources_begin();
    sw_named_sampler_begin();
    sw_cases_begin();
}

bool sw_watcher_forbid_files(void)
{
    int was = FILES_UNDECIDED;
    return atomic_compare_exchange_strong(&files, &was, FILES_FORBIDDEN) || was == FILES_FORBIDDEN;
}

void sw_watcher_allow_files(void)
{
    int was = FILES_FORBIDDEN;
    atomic_compare_exchange_strong(&files, &was, FILES_UNDECIDED);
}

static bool want_recording(void)
{
    int was = FILES_UNDECIDED;
    if (!atomic_compare_exchange_strong(&files, &was, FILES_MADE) && was == FILES_FORBIDDEN)
        return false;
    sw_recording_want();
    return true;
}

static void publish(void)
{
    struct sw_ring_rule rules[SW_RING_MAX_RULES];
    sw_ring_publish(&watcher.reading, rules, sw_cases_describe(rules));
}

void sw_watcher_open_files(void)
{
    set_up();
    if (!want_recording())
        return;
    sw_ring_open();
    sw_writer_flush();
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

void sw_watcher_take_orders(void)
{
    if (watcher.concluded)
        return;
    sw_watcher_open_files();
    sw_watcher_collect();
    sw_address_map_update();
    sw_threads_notice();
    sw_orders_work(sw_now(), &watcher.reading);
    sw_watcher_work();
}

static void end_interval(void)
{
    struct sw_reading before = watcher.reading;
    sw_counters_read(&watcher.reading);
    sw_budget_review(&watcher.reading);
    sw_counters_write(&watcher.reading);
    sw_meters_write(watcher.reading.time_ns, true);
    sw_published_update(&before, &watcher.reading);
    sw_threads_review(watcher.reading.value[SW_COUNTER_THREADS] + !!sw_callback_thread_tid());
    sw_cases_judge(&before, &watcher.reading);
    sw_heap_profile_update(&watcher.reading);
    sw_alloc_profile_update(false);
    sw_io_totals_update(watcher.reading.value[SW_COUNTER_IO_CALLS], false);
    sw_lock_profile_update(false);
    sw_watcher_open_files();
    publish();
    if (!sw_watcher_may_stay(watcher.reading.value[SW_COUNTER_THREADS]))
        sw_watcher_dismiss();
}

/* Between two intervals, for a process that may not see the next. */
static void write_figures(void)
{
    struct sw_reading reading = watcher.reading;
    sw_counters_read(&reading);
    sw_counters_write(&reading);
    sw_meters_write(reading.time_ns, false);
    sw_published_update(NULL, &reading);
    sw_heap_profile_update(&reading);
}

static void look(uint64_t now)
{
    uint64_t intervals = watcher.looks / watcher.looks_per_interval;
    watcher.looks = (now - sw_process_began_ns()) / watcher.look_gap_ns;
    sw_threads_look(now);
    sw_pause_log_look(now, false);
    sw_lock_profile_collect(false);
    sw_lock_samples_write();
    sw_call_profile_look(now, false);
    sw_cases_look(now);
    /* After a stop, the next boundary may be too close to measure a rate over. */
    if (watcher.looks / watcher.looks_per_interval > intervals &&
        now - watcher.reading.time_ns >= sw_agent.settings.watch_interval / 2)
        end_interval();
    else if (sw_heap_profile_is_outrun() ||
             (!sw_recording_wanted() && sw_process()->flags & SW_PROCESS_ROOT)) {
        write_figures();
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
        write_figures();
    uint64_t program_due = SW_MIN(sw_missed_beats_work(now), sw_orders_work(now, &watcher.reading));
    uint64_t cases_due = sw_cases_run_due(now, &watcher.reading), sampler_due = sw_cpu_sampler_work(now);
    sw_named_sampler_work();
    uint64_t sources_due = sw_sources_work(now);
    if (sw_cases_have_news())
        sw_watcher_open_files();
    else if (sw_writer_full())
        sw_writer_flush();
    watcher.wake_ns = SW_MIN(SW_MIN(next_look_ns(), sources_due), SW_MIN(cases_due, sampler_due));
    watcher.wake_ns = SW_MIN(watcher.wake_ns, program_due);
    sw_callbacks_release();
}

void sw_watcher_sleep(void)
{
    struct pollfd ready[SW_MAX_PERF_RINGS + SW_MAX_NAMED_RINGS];
    size_t count = watcher.set_up ? sw_cpu_sampler_descriptors(ready) : 0;
    count += watcher.set_up ? sw_named_sampler_descriptors(ready + count) : 0;
    uint64_t now = sw_now(), only_ours = ~SW_SIGNAL_BIT;
    struct timespec timeout = sw_timespec(watcher.wake_ns > now ? watcher.wake_ns - now : 0);
    /* libunwind unblocks the signal for moments, so one that was sent during work may be gone already. */
    bool woken = sw_agent.wake_sent;
    if (woken)
        timeout = sw_timespec(0);
    uint64_t asked_ns = sw_nanoseconds(timeout);
    sw_stops_before_sleep();
    SW_SYSCALL(ppoll, ready, count, watcher.concluded && !woken ? NULL : &timeout, &only_ours,
               sizeof only_ours);
    sw_agent.wake_sent = false;
    if (!watcher.concluded)
        sw_stops_after_sleep(asked_ns - sw_nanoseconds(timeout));
}

void sw_watcher_conclude(void)
{
    sw_watcher_collect();
    want_recording();
    sw_threads_notice();
    sw_pause_log_look(sw_now(), true);
    sw_call_profile_look(sw_now(), true);
    sw_counters_read(&watcher.reading);
    sw_counters_write(&watcher.reading);
    sw_meters_write(watcher.reading.time_ns, false);
    sw_orders_finish(&watcher.reading);
    sw_cases_finish(&watcher.reading);
    sw_heap_profile_finish(&watcher.reading);
    sw_alloc_profile_update(true);
    sw_io_totals_update(watcher.reading.value[SW_COUNTER_IO_CALLS], true);
    sw_sources_finish();
    sw_lock_samples_write();
    sw_cpu_sampler_close_events();
    sw_named_sampler_close_events();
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
    sw_cpu_sampler_close_events();
    sw_named_sampler_close_events();
    /* There may be no next thread, and then these are the last figures. */
    if (sw_recording_wanted() && !watcher.concluded && watcher.looks < watcher.looks_per_interval)
        write_figures();
}

bool sw_watcher_must_leave(void)
{
    return watcher.must_leave;
}

void sw_watcher_dismiss(void)
{
    watcher.must_leave = true;
}
