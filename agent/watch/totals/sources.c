#include "agent/watch/totals/sources.h"

#include <string.h>

#include "agent/core/base/notes.h"
#include "agent/core/heap/heap_sampler.h"
#include "agent/core/state/agent.h"
#include "agent/settings/named_events.h"
#include "agent/watch/cpu/breakpoints.h"
#include "agent/watch/cpu/cpu_sampler.h"
#include "agent/watch/cpu/messages.h"
#include "agent/watch/cpu/named_sampler.h"
#include "agent/watch/cpu/wall_profile.h"
#include "agent/watch/heap/alloc_profile.h"
#include "agent/watch/heap/mmap_profile.h"
#include "agent/watch/io/call_profile.h"
#include "agent/watch/locks/lock_profile.h"
#include "agent/watch/record/event_source.h"
#include "agent/watch/record/feature.h"

/* Lock waits are both summed and written one by one. */
static void flush_locks(bool last)
{
    sw_lock_profile_flush(last);
    sw_call_profile_flush(last);
}

static void stop_locks(void)
{
    sw_lock_profile_stop();
    sw_call_profile_stop();
}

static const struct sw_event_source lock_source = {
    .start = sw_lock_profile_start, .flush = flush_locks, .stop = stop_locks};

static const struct sw_event_source *const sources[SW_EVENT_COUNT] = {
    [SW_EVENT_CPU] = &sw_source_cpu,   [SW_EVENT_ALLOC] = &sw_source_alloc, [SW_EVENT_LOCK] = &lock_source,
    [SW_EVENT_WALL] = &sw_source_wall, [SW_EVENT_MMAP] = &sw_source_mmap,   [SW_EVENT_IO] = &sw_source_io,
};

static unsigned users[SW_EVENT_COUNT];

/* An event whose hooks need only sw_profiling has no row. */
static const struct sw_event_source *source_of(enum sw_event event)
{
    static const struct sw_event_source hooks_only;
    return sources[event] ? sources[event] : &hooks_only;
}

static void reset(void)
{
    memset(users, 0, sizeof users);
    SW_POKE(sw_agent.started_events, 0);
    sw_heap_capture(0);
}

static void start_profiled(void)
{
    for (enum sw_event event = 0; event < SW_EVENT_COUNT; event++) {
        const char *refusal = sw_profiling(event) ? sw_source_start(event, NULL) : NULL;
        if (refusal)
            sw_note(SW_NOTE_FEATURE_OFF, "there is no %s profile: %s", sw_events[event].name, refusal);
    }
}

/* The named sampler counts its own users. */
static const char *start_named(int event)
{
    static char refusal[SW_EVENT_EXPLANATION_SIZE];
    sw_named_sampler_work();
    long error = sw_named_sampler_start(event);
    if (!error)
        return NULL;
    sw_named_sampler_stop(event);
    struct sw_phrase phrase = sw_phrase_in(refusal, sizeof refusal);
    sw_event_explain(sw_event_name(event), error, &phrase);
    return refusal;
}

static void flush(enum sw_event event, bool last)
{
    sw_messages_collect();
    if (source_of(event)->flush)
        source_of(event)->flush(last);
}

static void set_started(enum sw_event event, bool started)
{
    uint64_t others = sw_agent.started_events & ~(1ULL << event);
    SW_POKE(sw_agent.started_events, others | (uint64_t)started << event);
}

const char *sw_source_start(enum sw_event event, const struct sw_capture_request *request)
{
    if (request)
        sw_breakpoints_take_request(request);
    if (event >= SW_FIRST_NAMED_EVENT)
        return start_named((int)event);
    if (users[event]++) {
        flush(event, false);
        return NULL;
    }
    set_started(event, true);
    const char *refusal = source_of(event)->start ? source_of(event)->start(request) : NULL;
    if (refusal) {
        users[event] = 0;
        set_started(event, false);
    }
    return refusal;
}

void sw_source_stop(enum sw_event event)
{
    if (event >= SW_FIRST_NAMED_EVENT) {
        sw_named_sampler_work();
        sw_named_sampler_stop((int)event);
        return;
    }
    flush(event, users[event] == 1);
    if (--users[event])
        return;
    set_started(event, false);
    if (source_of(event)->stop)
        source_of(event)->stop();
}

static void flush_all(const struct sw_watcher_tick *tick)
{
    for (enum sw_event event = 0; event < SW_EVENT_COUNT; event++)
        if (users[event])
            flush(event, tick->last);
}

static uint64_t work(const struct sw_watcher_tick *tick)
{
    uint64_t next = UINT64_MAX;
    for (enum sw_event event = 0; event < SW_EVENT_COUNT; event++) {
        uint64_t due =
            users[event] && source_of(event)->work ? source_of(event)->work(tick->now) : UINT64_MAX;
        next = SW_MIN(next, due);
    }
    return next;
}

const struct sw_feature sw_feature_sources = {
    .reset = reset, .begin = start_profiled, .work = work, .end = flush_all};
