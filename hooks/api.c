/* The agent's side of agent/api/selfwatch.h. Context: signal for meters, and hook for the rest. */
#include <errno.h>
#include <string.h>

#include "agent/api/selfwatch.h"
#include "agent/core/program/callbacks.h"
#include "agent/core/program/heartbeats.h"
#include "agent/core/program/meters.h"
#include "agent/core/program/own_captures.h"
#include "agent/core/program/own_pauses.h"
#include "agent/core/program/readings.h"
#include "hooks/hook.h"

static void restore_errno(const int *saved)
{
    errno = *saved;
}
#define KEEP_ERRNO __attribute__((cleanup(restore_errno), unused)) const int saved_errno = errno

static int watched(void)
{
    return sw_agent_prepare() && sw_in_own_process();
}

static uint64_t heartbeat_create(const char *name, uint64_t deadline_ns)
{
    KEEP_ERRNO;
    return name && watched() ? sw_heartbeat_create(name, deadline_ns) : 0;
}

/* The program's header may be older or newer than the agent. */
static int read_own(const char *name, selfwatch_reading *reading, size_t size)
{
    selfwatch_reading found;
    if (!name || !sw_agent_on() || !sw_read_own(name, &found))
        return false;
    memcpy(reading, &found, SW_MIN(size, sizeof found));
    return true;
}

static void pause_end(void)
{
    KEEP_ERRNO;
    sw_own_pause_end(SW_CALLER());
}

static uint64_t capture_start(const char *event)
{
    KEEP_ERRNO;
    return sw_own_capture_start(event);
}

static int capture_stop(uint64_t capture)
{
    KEEP_ERRNO;
    return sw_own_capture_stop(capture);
}

static int callback_add(selfwatch_callback *function, void *context)
{
    KEEP_ERRNO;
    return sw_callback_add(function, context);
}

static const struct selfwatch_internal_functions functions = {
    .size = sizeof functions,
    .version = SELFWATCH_INTERNAL_VERSION,
    .counter_add = sw_meter_count,
    .gauge_set = sw_meter_set,
    .gauge_add = sw_meter_add,
    .span_begin = sw_meter_begin,
    .span_end = sw_meter_end,
    .span_record = sw_meter_record,
    .watched = watched,
    .heartbeat_create = heartbeat_create,
    .heartbeat_beat = sw_heartbeat_beat,
    .heartbeat_stop = sw_heartbeat_stop,
    .heartbeat_destroy = sw_heartbeat_destroy,
    .read_own = read_own,
    .pause_begin = sw_own_pause_begin,
    .pause_end = pause_end,
    .capture_start = capture_start,
    .capture_stop = capture_stop,
    .callback_add = callback_add,
    .callback_remove = sw_callback_remove,
};

__attribute__((visibility("default"))) const void *sw_api_functions(void) __asm__("selfwatch_agent_v1");
const void *sw_api_functions(void)
{
    return &functions;
}

SW_HOOK(size_t, confstr, (int name, char *answer, size_t size))
{
    const void *table = &functions;
    if (name != SELFWATCH_INTERNAL_QUERY || size != sizeof table || !answer)
        return SW_NEXT(confstr)(name, answer, size);
    memcpy(answer, &table, sizeof table);
    return sizeof table;
}
