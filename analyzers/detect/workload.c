#include "analyzers/detect/workload.h"

#include <sys/param.h>

/* In cores. An event loop has spare time at a use at which a batch job is merely held up. */
#define IDLE_CPU 0.3
#define SPARE_DEMAND 0.6
/* A quiet spell is a calm if it is long, or if it is brief but a good part of the process's life. */
#define LONG_CALM_SECONDS 5.0
#define BRIEF_CALM_SECONDS 1.5
#define BRIEF_CALM_SHARE 0.3
#define CALM_MEMORY_SECONDS 30.0
#define BUSY_MEMORY_SECONDS 3.0
/* More input a second than this is a stream of data, and less is requests. */
#define CONVERSATION_BYTES 16384.0
#define JAM_RATIO 3.0
/* Per CPU second: what is work even where the calm had none to compare with. */
#define BRISK_CALLS 1000.0
#define BRISK_BYTES 262144.0
#define SPINNING_POLLS 100000.0
/* Load at least doubles the work, and each piece may then cost so many times more. */
#define MORE_WORK 2.0
#define DEARER 3.0

static void blend(struct sw_effort *mean, double *seconds, double memory,
                  const struct sw_workload_interval *interval)
{
    const struct sw_effort *now = &interval->effort;
    *seconds = MIN(*seconds, memory) + interval->seconds;
    double part = interval->seconds / *seconds;
    mean->cpu += part * (now->cpu - mean->cpu);
    mean->queued += part * (now->queued - mean->queued);
    mean->lock_wait += part * (now->lock_wait - mean->lock_wait);
    mean->calls += part * (now->calls - mean->calls);
    mean->polls += part * (now->polls - mean->polls);
    mean->read_bytes += part * (now->read_bytes - mean->read_bytes);
    mean->write_bytes += part * (now->write_bytes - mean->write_bytes);
}

static bool is_quiet(const struct sw_workload_interval *interval)
{
    const struct sw_effort *effort = &interval->effort;
    return !interval->strained && effort->cpu + effort->queued < SPARE_DEMAND &&
           (effort->cpu < IDLE_CPU || effort->polls > 0);
}

/* A stage of a pipeline that waits for its neighbours is not at rest, unlike a program that answers requests
 * on its standard input. */
static bool is_held_up(struct sw_workload *state, const struct sw_workload_interval *interval)
{
    const struct sw_effort *effort = &interval->effort;
    if (interval->awaits_stream && state->awaited_stream && effort->read_bytes > 0)
        state->converses = effort->read_bytes < CONVERSATION_BYTES && effort->write_bytes > 0;
    state->awaited_stream = interval->awaits_stream;
    state->is_stage |= interval->awaits_stream;
    return interval->awaits_job || (interval->awaits_stream && !state->converses);
}

void sw_workload_add(struct sw_workload *state, const struct sw_workload_interval *interval)
{
    if (!(interval->seconds > 0))
        return;
    state->life_seconds += interval->seconds;
    bool held_up = is_held_up(state, interval);
    if (!is_quiet(interval)) {
        state->quiet_seconds = 0;
        blend(&state->busy, &state->busy_seconds, BUSY_MEMORY_SECONDS, interval);
        return;
    }
    state->busy = interval->effort;
    state->busy_seconds = 0;
    /* The first interval holds the start-up, and the first after a spike holds its end. */
    if (state->quiet_seconds > 0)
        blend(&state->calm, &state->calm_seconds, CALM_MEMORY_SECONDS, interval);
    state->quiet_seconds += held_up ? 0 : interval->seconds;
    state->has_been_calm |=
        state->quiet_seconds >= LONG_CALM_SECONDS ||
        state->quiet_seconds >= MAX(BRIEF_CALM_SECONDS, BRIEF_CALM_SHARE * state->life_seconds);
}

/* Whether one measure of work has risen along with the CPU time. */
static bool keeps_pace(const struct sw_workload *state, double calm, double busy, double brisk)
{
    return busy > MORE_WORK * calm && busy >= brisk * state->busy.cpu;
}

static bool is_loaded(const struct sw_workload *state)
{
    const struct sw_effort *calm = &state->calm, *busy = &state->busy;
    /* Work comes in from outside: a loop that only fills a log has none. */
    if (busy->read_bytes <= MORE_WORK * calm->read_bytes || busy->read_bytes < busy->calls / 4)
        return false;
    bool had_requests = calm->calls >= 1 && calm->cpu > 0;
    double brisk_calls = had_requests ? MIN(BRISK_CALLS, calm->calls / calm->cpu / DEARER) : BRISK_CALLS;
    return keeps_pace(state, calm->calls, busy->calls, brisk_calls) ||
           keeps_pace(state, calm->read_bytes, busy->read_bytes, BRISK_BYTES);
}

enum sw_workload_verdict sw_workload_judge(const struct sw_workload *state, bool of_contention)
{
    const struct sw_effort *busy = &state->busy;
    if (of_contention && busy->lock_wait > JAM_RATIO * busy->cpu)
        return SW_WORKLOAD_JAMMED;
    if (busy->cpu >= IDLE_CPU && busy->polls > SPINNING_POLLS * busy->cpu &&
        busy->read_bytes + busy->write_bytes < busy->polls / 10)
        return SW_WORKLOAD_SPINS;
    if (!state->has_been_calm && (state->is_stage || busy->cpu + busy->queued >= IDLE_CPU))
        return SW_WORKLOAD_BATCH;
    return is_loaded(state) ? SW_WORKLOAD_LOADED : SW_WORKLOAD_CHANGED;
}
