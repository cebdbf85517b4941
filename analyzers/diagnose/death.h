/* The crash incident of a process that was killed. It has no evidence. Its head's `value` is the signal, or 0
 * if nobody saw it, and its head has the flags below. run.json stores them. Context: tool. */
#pragma once
#include "analyzers/read/recording.h"

#define SW_DEATH_BY_OOM 0x100U
#define SW_DEATH_NOT_BY_OOM 0x200U
#define SW_DEATH_LOOKED_LATE 0x400U /* so the OOM killer's victim may have been another process */
#define SW_DEATH_AT_LIMIT 0x800U    /* by its last records; so this one is not stored */

/* Whether the OOM killer ended the process, certainly or probably. */
static inline bool sw_died_of_memory(const struct sw_incident_head *head)
{
    return head->kind == SW_INCIDENT_CRASH &&
           (head->flags & SW_DEATH_BY_OOM ||
            (head->flags & (SW_DEATH_AT_LIMIT | SW_DEATH_NOT_BY_OOM)) == SW_DEATH_AT_LIMIT);
}

/* Whether the incident kept the process from its work to the last, and so may be why it was killed. */
static inline bool sw_holds_up_process(const struct sw_incident *incident)
{
    unsigned kind = incident->head.kind;
    return incident->phase == SW_PHASE_CAPTURED &&
           (kind == SW_INCIDENT_STALL || kind == SW_INCIDENT_DEADLOCK || kind == SW_INCIDENT_IO ||
            kind == SW_INCIDENT_CPU);
}

/* The limit at which the OOM killer strikes, or 0. Older recordings know of no other limit. */
static inline uint64_t sw_fatal_limit(const struct sw_tick *tick)
{
    return tick->values[tick->values[SW_COUNTER_CGROUP_HIGH_BYTES] ? SW_COUNTER_CGROUP_MAX_BYTES
                                                                   : SW_COUNTER_CGROUP_LIMIT_BYTES];
}
