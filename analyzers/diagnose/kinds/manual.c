/* A capture on request: the weights of one event while it lasted. */
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "analyzers/blame/heap_series.h"
#include "analyzers/diagnose/baseline.h"
#include "analyzers/diagnose/requests.h"
#include "analyzers/diagnose/sections.h"
#include "analyzers/diagnose/unsampled.h"
#include "analyzers/profile/events.h"

/* Returns whether the weights are estimates. */
static bool weigh_heap(struct sw_diagnosis *diagnosis)
{
    struct sw_heap_series *series = &diagnosis->heap;
    sw_heap_series_read(series, &diagnosis->tracer, diagnosis->recording, diagnosis->incident);
    sw_heap_series_add_held(series, &diagnosis->profile);
    return !series->exact;
}

/* An I/O call is sampled as it returns, and may have begun long before the capture. */
static void weigh_io(struct sw_diagnosis *diagnosis)
{
    const struct sw_incident_head *head = &diagnosis->incident->head;
    SW_EACH(sample, &diagnosis->recording->samples[SW_EVENT_IO])
        if (sample->time_ns >= head->tripped_ns && sample->time_ns <= head->captured_ns)
            sw_weigh_thread(diagnosis, sw_diagnosis_trace(diagnosis, sample->stack),
                            fmin((double)sample->weight, (double)(sample->time_ns - head->tripped_ns)),
                            sample->tid);
}

/* Returns whether the weights may be estimates. */
static bool weigh(struct sw_diagnosis *diagnosis, enum sw_event event, uint64_t from_ns, double *left_out_ns)
{
    const struct sw_incident_head *head = &diagnosis->incident->head;
    struct sw_profile *profile = &diagnosis->profile;
    profile->unit = event < SW_EVENT_COUNT ? sw_events[event].unit : SW_UNIT_COUNT;
    profile->counted = profile->unit == SW_UNIT_COUNT ? "events" : NULL;
    bool estimated = event != SW_EVENT_LOCK;
    if (event == SW_EVENT_HEAP)
        estimated = weigh_heap(diagnosis);
    else if (event == SW_EVENT_IO)
        weigh_io(diagnosis);
    else if (event != SW_EVENT_WALL || !sw_weigh_busy_wall(diagnosis, from_ns, left_out_ns))
        sw_profile_add_samples(profile, &diagnosis->tracer, diagnosis->recording, event, from_ns,
                               head->captured_ns);
    if (event == SW_EVENT_HEAP || event == SW_EVENT_ALLOC)
        sw_pass_over_allocation_wrappers(profile, &diagnosis->tracer, diagnosis->recording);
    sw_choose_blame(diagnosis);
    return estimated;
}

static char *summarise(struct sw_diagnosis *diagnosis, enum sw_event event, const char *subject,
                       bool estimated)
{
    const struct sw_profile *profile = &diagnosis->profile;
    const struct sw_blame *blame = &diagnosis->blame;
    if (profile->total <= 0)
        return sw_format("%s is empty: %s", subject, sw_event_traits(event)->why_empty);
    const char *place = sw_blamed_place(diagnosis, "unknown code");
    return sw_format("%s comes to %s%s, and %s of that is in %s", subject, estimated ? "about " : "",
                     sw_format_value(profile->total, profile->unit).text,
                     sw_format_percent(blame->function ? blame->share : 1).text, place);
}

static void diagnose_event(struct sw_diagnosis *diagnosis, enum sw_event event, const char *name,
                           uint64_t from_ns)
{
    const struct sw_incident_head *head = &diagnosis->incident->head;
    double ns = head->captured_ns > from_ns ? (double)(head->captured_ns - from_ns) : 0;
    double left_out_ns = 0;
    bool estimated = weigh(diagnosis, event, from_ns, &left_out_ns);
    if (left_out_ns > 0)
        sw_json_set_number(diagnosis->details, "left_out_ns", left_out_ns);
    SW_AUTO_FREE char *subject = event == SW_EVENT_HEAP
                                     ? sw_copy_text("the live heap")
                                     : sw_format("%s over %s", name, sw_format_duration(ns).text);
    diagnosis->summary = summarise(diagnosis, event, subject, estimated);
    if (event == SW_EVENT_CPU)
        sw_add_unsampled(diagnosis, from_ns);
    sw_json_set_number(diagnosis->details, "seconds", ns / 1e9);
    sw_json_set_number(diagnosis->details, "total", diagnosis->profile.total);
    sw_json_set_text(diagnosis->details, "unit", sw_unit_name(diagnosis->profile.unit));
    if (diagnosis->profile.total <= 0)
        return;
    if (diagnosis->blame.function)
        sw_add_blame(diagnosis);
    else
        sw_add_paragraph(diagnosis);
    sw_add_top_functions(diagnosis);
    sw_add_top_stacks(diagnosis);
    if (left_out_ns > 0)
        sw_add_note(diagnosis,
                    "Left out: %s in threads that were idle or have no part in the counter. `event = wall` "
                    "keeps that.",
                    sw_format_duration(left_out_ns).text);
    else if (event != SW_EVENT_HEAP && ns > 0)
        sw_add_baseline_if_sampled(diagnosis, event, MIN(from_ns, head->began_ns), 0, ns);
}

void sw_diagnose_capture(struct sw_diagnosis *diagnosis, uint64_t from_ns)
{
    const struct sw_evidence *evidence = sw_diagnosis_evidence(diagnosis, SW_RECORD_REQUEST);
    const struct sw_request_head *request = evidence ? evidence->head : NULL;
    if (!request || request->event >= SW_EVENT_LIMIT ||
        (request->event >= SW_EVENT_COUNT && request->event < SW_FIRST_NAMED_EVENT)) {
        diagnosis->summary = sw_copy_text("the recording does not say what was asked for in a way that this "
                                          "selfwatch knows");
        return;
    }
    SW_AUTO_FREE char *name = sw_format("%.*s", (int)sizeof request->name, request->name);
    sw_json_set_text(diagnosis->details, "event", name);
    if (diagnosis->incident->head.kind == SW_INCIDENT_MANUAL)
        sw_json_set_number(diagnosis->details, "request", (double)request->ticket);
    if (request->flags & SW_REQUEST_BY_PROGRAM)
        json_object_set_new(diagnosis->details, "by_program", json_true());
    if (request->flags & SW_REQUEST_THREADS)
        sw_diagnose_thread_dump(diagnosis);
    else
        diagnose_event(diagnosis, request->event, name, from_ns);
    if (request->flags & SW_REQUEST_WITHDRAWN)
        sw_add_note(diagnosis, "The capture was interrupted.");
}

void sw_diagnose_manual(struct sw_diagnosis *diagnosis)
{
    diagnosis->title = "CAPTURE";
    sw_diagnose_capture(diagnosis, diagnosis->incident->head.tripped_ns);
}
