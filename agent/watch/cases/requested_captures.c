#include "agent/watch/cases/requested_captures.h"

#include <string.h>

#include "agent/core/base/notes.h"
#include "agent/core/program/own_captures.h"
#include "agent/watch/cases/capture.h"
#include "agent/watch/record/feature.h"

static struct job {
    struct sw_case incident;
    struct sw_capture capture;
} jobs[SW_MAX_OWN_CAPTURES];
static uint32_t unshown_incidents;
static bool used;

static void forget_jobs(void)
{
    if (used)
        memset(jobs, 0, sizeof jobs);
    unshown_incidents = 0;
}

static bool is_dump(const struct job *job)
{
    return job->capture.head.flags & SW_REQUEST_THREADS;
}

static bool begin(struct job *job, const struct sw_capture_request *request)
{
    used = true;
    *job = (struct job){.incident = {.settings = &sw_agent.settings.kinds[SW_INCIDENT_MANUAL],
                                     .head.kind = SW_INCIDENT_MANUAL,
                                     .subject = job->capture.head.name}};
    const char *refusal =
        job->incident.settings->enabled
            ? sw_capture_begin(&job->incident, &job->capture, request, SW_COUNTER_NONE, sw_now())
            : "manual.enabled is off";
    if (refusal)
        sw_note(SW_NOTE_FEATURE_OFF, "the program cannot capture \"%s\": %s", request->name, refusal);
    job->capture.head.flags |= SW_REQUEST_BY_PROGRAM;
    if (!is_dump(job))
        job->incident.due_ns = job->incident.head.tripped_ns + request->duration_ns;
    return !refusal;
}

/* The heap is taken as it is at the end. A dump of the threads may end before it is stopped. */
static void end(struct job *job, const struct sw_reading *latest, uint16_t flags)
{
    if (!job->incident.capturing)
        return;
    if (!is_dump(job))
        sw_capture_advance(&job->incident, &job->capture, latest);
    sw_capture_end(&job->incident, &job->capture, flags);
    sw_case_close(&job->incident, SW_PHASE_ENDED);
    unshown_incidents++;
}

static void take(struct sw_own_capture *slot, struct job *job, const struct sw_reading *latest)
{
    uint64_t word = slot->word;
    if (SW_OWN_CAPTURE_STATE(word) == SW_OWN_CAPTURE_ASKED) {
        enum sw_own_capture_state answer =
            begin(job, &slot->request) ? SW_OWN_CAPTURE_CAPTURING : SW_OWN_CAPTURE_REFUSED;
        atomic_compare_exchange_strong(&slot->word, &word,
                                       SW_OWN_CAPTURE_WORD(SW_OWN_CAPTURE_ID(word), answer));
    }
    if (SW_OWN_CAPTURE_STATE(word) == SW_OWN_CAPTURE_STOPPING) {
        end(job, latest, 0);
        slot->word = SW_OWN_CAPTURE_FREE;
    }
}

uint64_t sw_requested_captures_work(const struct sw_watcher_tick *tick)
{
    const struct sw_reading *latest = tick->reading;
    uint64_t next = UINT64_MAX;
    for (size_t i = 0; i < SW_MAX_OWN_CAPTURES; i++) {
        struct job *job = &jobs[i];
        take(&sw_own_captures[i], job, latest);
        if (!used || !job->incident.capturing)
            continue;
        if (tick->now >= job->incident.due_ns &&
            (!is_dump(job) || sw_capture_advance(&job->incident, &job->capture, latest)))
            end(job, latest, 0);
        else
            next = SW_MIN(next, job->incident.due_ns);
    }
    return next;
}

void sw_requested_captures_show(struct sw_case *manual)
{
    manual->reported += unshown_incidents;
    manual->notices += unshown_incidents;
    unshown_incidents = 0;
    manual->state_elsewhere = SW_RULE_STATE_OFF;
    for (size_t i = 0; used && i < SW_MAX_OWN_CAPTURES; i++)
        if (jobs[i].incident.capturing)
            manual->state_elsewhere = SW_RULE_STATE_CAPTURING;
}

static void end_all(const struct sw_watcher_tick *tick)
{
    for (size_t i = 0; used && i < SW_MAX_OWN_CAPTURES; i++)
        end(&jobs[i], tick->reading,
            (uint16_t)(SW_OWN_CAPTURE_STATE(sw_own_captures[i].word) == SW_OWN_CAPTURE_STOPPING
                           ? 0
                           : SW_INCIDENT_CUT_SHORT));
}

const struct sw_feature sw_feature_requested_captures = {
    .begin = forget_jobs, .work = sw_requested_captures_work, .end = end_all};
