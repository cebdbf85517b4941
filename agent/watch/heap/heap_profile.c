#include "agent/watch/heap/heap_profile.h"

#include <string.h>

#include "agent/core/heap/heap_sampler.h"
#include "agent/watch/heap/snapshot.h"
#include "agent/watch/record/feature.h"

#define QUIET_GAP (60 * SW_SECOND)
#define CHANGING_GAP (10 * SW_SECOND)
#define FAST_GROWTH (4 * SW_MIB)

static struct {
    uint64_t taken_ns, cost_ns, live_bytes, held_bytes;
    uint64_t room_bytes; /* left below the limit of the OOM killer; 0 without one */
} profile;

static void begin(void)
{
    memset(&profile, 0, sizeof profile);
}

static void write_profile(const struct sw_reading *reading, uint32_t flags)
{
    uint64_t began = sw_clock(CLOCK_THREAD_CPUTIME_ID);
    struct sw_snapshot snapshot = {0};
    sw_snapshot_take_rows(&snapshot, 0, reading);
    sw_snapshot_write(&snapshot, 0, 0, flags);
    sw_snapshot_free(&snapshot);
    profile.taken_ns = reading->time_ns;
    profile.live_bytes = reading->value[SW_COUNTER_LIVE_BYTES];
    profile.held_bytes = profile.live_bytes + reading->value[SW_COUNTER_MAPPED_BYTES];
    profile.cost_ns = sw_clock(CLOCK_THREAD_CPUTIME_ID) - began;
}

static uint64_t held_bytes(const struct sw_reading *reading)
{
    return reading->value[SW_COUNTER_LIVE_BYTES] + reading->value[SW_COUNTER_MAPPED_BYTES];
}

static void update(const struct sw_watcher_tick *tick)
{
    const struct sw_reading *reading = tick->reading;
    uint64_t held = held_bytes(reading), since = reading->time_ns - profile.taken_ns;
    uint64_t change = held > profile.held_bytes ? held - profile.held_bytes : profile.held_bytes - held;
    bool growing_fast = held > profile.held_bytes + SW_MIN(profile.held_bytes / 32 + SW_MIB, FAST_GROWTH);
    uint64_t gap = change > profile.held_bytes / 16 ? CHANGING_GAP : QUIET_GAP;
    uint64_t max = reading->value[SW_COUNTER_CGROUP_MAX_BYTES];
    profile.room_bytes = max ? max - SW_MIN(reading->value[SW_COUNTER_CGROUP_BYTES], max - 1) : 0;
    if (change && since >= 20 * profile.cost_ns && (growing_fast || since >= gap || !profile.taken_ns))
        write_profile(reading, 0);
}

bool sw_heap_profile_is_stale(void)
{
    uint64_t allocated = -atomic_load(&sw_heap_freed_elsewhere);
    SW_EACH_THREAD(thread)
        allocated += SW_PEEK(thread->totals.live_bytes);
    uint64_t step = profile.live_bytes / 4 + 16 * SW_MIB;
    /* The OOM killer gives no warning, so records come closer together as its limit nears. */
    if (profile.room_bytes)
        step = SW_MIN(step, profile.room_bytes / 4 + FAST_GROWTH);
    return (int64_t)allocated > (int64_t)(profile.live_bytes + step);
}

static void end(const struct sw_watcher_tick *tick)
{
    write_profile(tick->reading, SW_HEAP_AT_EXIT);
}

const struct sw_feature sw_feature_heap_profile = {
    .begin = begin, .interval = update, .checkpoint = update, .end = end};
