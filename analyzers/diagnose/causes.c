#include "analyzers/diagnose/causes.h"

#include <string.h>

/* A stack that the kernel reports begins inside the C library, and one from a hook does not. */
#define MAX_EXTRA_FRAMES 4

static const struct link {
    enum sw_incident_kind cause, effect;
    bool blocks; /* the cause blocks the thread, and does not keep it running */
} links[] = {
    {SW_INCIDENT_CPU, SW_INCIDENT_STALL, false},
    {SW_INCIDENT_IO, SW_INCIDENT_STALL, true},
    {SW_INCIDENT_CONTENTION, SW_INCIDENT_STALL, true},
    {SW_INCIDENT_DEADLOCK, SW_INCIDENT_STALL, true},
};

static uint64_t end_of(const struct sw_incident *incident)
{
    return incident->phase == SW_PHASE_CAPTURED ? UINT64_MAX : incident->changed_ns;
}

static bool same_call(const struct sw_stack *a, const struct sw_stack *b)
{
    if (!a || !b)
        return false;
    size_t shared = a->depth < b->depth ? a->depth : b->depth;
    return shared && a->depth + b->depth - 2 * shared <= MAX_EXTRA_FRAMES &&
           memcmp(a->frames + a->depth - shared, b->frames + b->depth - shared, shared * sizeof *a->frames) ==
               0;
}

static bool has_stack(const struct sw_recording *recording, const struct sw_evidence *evidence, uint32_t id)
{
    const struct sw_record_info *info = &sw_records[evidence->kind];
    for (size_t i = 0; info->stack_offset != SW_NO_STACK && i < evidence->row_count; i++) {
        uint32_t other;
        memcpy(&other, (const char *)evidence->rows + i * info->row_size + info->stack_offset, sizeof other);
        if (same_call(sw_recording_stack(recording, id), sw_recording_stack(recording, other)))
            return true;
    }
    return false;
}

/* Whether the thread is the only one, has a role, or has a quarter of the busiest thread's CPU time. */
static bool has_thread(const struct sw_evidence *states, uint32_t tid)
{
    const struct sw_thread_state_row *rows = states->rows;
    uint64_t own_ns = 0;
    uint64_t max_ns = 0;
    for (size_t i = 0; i < states->row_count; i++) {
        if (rows[i].tid == tid && (rows[i].role != SW_ROLE_BYSTANDER || states->row_count == 1))
            return true;
        own_ns = rows[i].tid == tid ? rows[i].cpu_ns : own_ns;
        max_ns = rows[i].cpu_ns > max_ns ? rows[i].cpu_ns : max_ns;
    }
    return own_ns > max_ns / 4;
}

/* Evidence that sums over threads names none, and there the thread is known by its stack. */
static bool involves(const struct sw_recording *recording, const struct sw_incident *cause,
                     const struct sw_thread_state_row *thread)
{
    const struct sw_evidence *states = sw_incident_evidence(cause, SW_RECORD_THREAD_STATES, NULL);
    if (states)
        return has_thread(states, thread->tid);
    SW_EACH(evidence, &cause->evidence)
        if (has_stack(recording, evidence, thread->stack))
            return true;
    return false;
}

bool sw_incident_causes(const struct sw_recording *recording, const struct sw_incident *cause,
                        const struct sw_incident *effect)
{
    const struct link *link = links;
    while (link->cause != cause->head.kind || link->effect != effect->head.kind)
        if (++link == links + SW_COUNT_OF(links))
            return false;
    const struct sw_evidence *states = sw_incident_evidence(effect, SW_RECORD_THREAD_STATES, NULL);
    /* The effect's evidence is about the time up to its capture. */
    if (!states || cause->head.began_ns >= effect->head.captured_ns || effect->head.began_ns >= end_of(cause))
        return false;
    for (size_t i = 0; i < states->row_count; i++) {
        const struct sw_thread_state_row *row = (const struct sw_thread_state_row *)states->rows + i;
        bool blocked = (double)row->waited_ns > effect->head.value / 2;
        if (row->role != SW_ROLE_BYSTANDER && blocked == link->blocks && involves(recording, cause, row))
            return true;
    }
    return false;
}
