#include "agent/watch/heap_profile.h"

#include <string.h>

#include "agent/core/base.h"
#include "agent/watch/snapshot.h"

#define QUIET_GAP (60 * SW_SECOND)
#define CHANGING_GAP (10 * SW_SECOND)

static struct {
    uint64_t taken_ns, cost_ns, live_bytes;
} profile;

void sw_heap_profile_begin(void)
{
    memset(&profile, 0, sizeof profile);
}

static void write_profile(const struct sw_reading *reading, uint32_t flags)
{
    uint64_t began = sw_clock(CLOCK_THREAD_CPUTIME_ID);
    struct sw_snapshot snapshot = {0};
    sw_snapshot_take(&snapshot, 0, reading);
    sw_snapshot_write(&snapshot, 0, 0, flags);
    sw_snapshot_free(&snapshot);
    profile.taken_ns = reading->time_ns;
    profile.live_bytes = reading->value[SW_COUNTER_LIVE_BYTES];
    profile.cost_ns = sw_clock(CLOCK_THREAD_CPUTIME_ID) - began;
}

void sw_heap_profile_update(const struct sw_reading *reading)
{
    uint64_t live = reading->value[SW_COUNTER_LIVE_BYTES], since = reading->time_ns - profile.taken_ns;
    uint64_t change = live > profile.live_bytes ? live - profile.live_bytes : profile.live_bytes - live;
    bool growing_fast = live > profile.live_bytes + SW_MAX(profile.live_bytes / 32, 4 * SW_MIB);
    uint64_t gap = change > profile.live_bytes / 16 ? CHANGING_GAP : QUIET_GAP;
    if (change && since >= 50 * profile.cost_ns && (growing_fast || since >= gap || !profile.taken_ns))
        write_profile(reading, 0);
}

void sw_heap_profile_finish(const struct sw_reading *reading)
{
    write_profile(reading, SW_HEAP_AT_EXIT);
}
