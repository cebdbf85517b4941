#include "analyzers/profile/whole_run.h"

#include <string.h>

#include "analyzers/profile/filter.h"

static const struct sw_profile_kind further[] = {
    {.info = {"alloc-count", SW_UNIT_COUNT, "which stacks allocate most often"},
     .event = SW_EVENT_ALLOC,
     .counted = "blocks",
     .by_count = true},
    {.info = {"peak", SW_UNIT_BYTES, "which stacks held the heap when it was largest"},
     .event = SW_EVENT_HEAP,
     .page_help = "which stacks held the heap at its largest",
     .is_peak = true},
    {.info = {"mmap-count", SW_UNIT_COUNT, "which stacks map or protect memory most often"},
     .event = SW_EVENT_MMAP,
     .counted = "calls",
     .by_count = true},
};

struct sw_profile_kind sw_profile_kind_at(int index)
{
    if (index >= SW_EVENT_COUNT)
        return further[index - SW_EVENT_COUNT];
    enum sw_event event = (enum sw_event)index;
    return (struct sw_profile_kind){
        .info = sw_events[event], .event = event, .page_help = sw_event_traits(event)->page_help};
}

struct sw_profile_kind sw_profile_kind_called(const char *name)
{
    for (int index = 0; index < SW_PROFILE_COUNT; index++)
        if (strcmp(sw_profile_kind_at(index).info.name, name) == 0)
            return sw_profile_kind_at(index);
    return sw_profile_kind_of_named(name);
}

struct sw_profile_kind sw_profile_kind_of_named(const char *name)
{
    return (struct sw_profile_kind){.info = {name, SW_UNIT_COUNT, "which stacks it happens in"},
                                    .event = SW_FIRST_NAMED_EVENT,
                                    .counted = "events"};
}

struct sw_profile sw_profile_of_kind(const struct sw_profile_kind *kind)
{
    return (struct sw_profile){.unit = kind->info.unit, .counted = kind->counted, .by_count = kind->by_count};
}

/* The event's number in this recording, or SW_NO_EVENT. */
static int event_in(const struct sw_recording *recording, const struct sw_profile_kind *kind)
{
    if (kind->event < SW_FIRST_NAMED_EVENT)
        return (int)kind->event;
    for (int event = SW_FIRST_NAMED_EVENT; event < SW_EVENT_LIMIT; event++)
        if (recording->event_names[event] && strcmp(recording->event_names[event], kind->info.name) == 0)
            return event;
    return SW_NO_EVENT;
}

bool sw_sampled_only_on_request(const struct sw_recording *recording, enum sw_event event)
{
    if (event == SW_EVENT_CPU) /* the CPU is sampled all the time */
        return false;
    SW_EACH(incident, &recording->incidents) {
        const struct sw_evidence *evidence = sw_incident_evidence(incident, SW_RECORD_REQUEST, NULL);
        const struct sw_request_head *request = evidence ? evidence->head : NULL;
        if (request && request->event == event)
            return !(request->flags & SW_REQUEST_ALSO_WHOLE_RUN);
    }
    return false;
}

enum sw_coverage sw_coverage_of(const struct sw_recording *recording, const struct sw_profile_kind *kind)
{
    int event = event_in(recording, kind);
    if (event == SW_EVENT_HEAP)
        return (kind->is_peak ? recording->peak : recording->heap).row_count ? SW_COVERS_RUN
                                                                             : SW_COVERS_NOTHING;
    if (event == SW_NO_EVENT || !recording->samples[event].count)
        return SW_COVERS_NOTHING;
    return sw_sampled_only_on_request(recording, (enum sw_event)event) ? SW_COVERS_CAPTURES : SW_COVERS_RUN;
}

static void add_heap(struct sw_profile *profile, struct sw_tracer *tracer,
                     const struct sw_recording *recording)
{
    const struct sw_heap_row *rows = recording->heap.rows;
    for (size_t i = 0; i < recording->heap.row_count; i++)
        sw_filter_add_held(profile, tracer, sw_trace_of(tracer, recording, rows[i].stack),
                           (double)rows[i].bytes, (double)rows[i].blocks);
}

static void add_peak(struct sw_profile *profile, struct sw_tracer *tracer,
                     const struct sw_recording *recording)
{
    const struct sw_site_row *rows = recording->peak.rows;
    for (size_t i = 0; i < recording->peak.row_count; i++)
        sw_filter_add_held(profile, tracer, sw_trace_of(tracer, recording, rows[i].stack),
                           (double)rows[i].bytes, (double)rows[i].blocks);
}

void sw_profile_add_recording(struct sw_profile *profile, struct sw_tracer *tracer,
                              const struct sw_recording *recording, const struct sw_profile_kind *kind)
{
    int event = event_in(recording, kind);
    if (kind->is_peak)
        add_peak(profile, tracer, recording);
    else if (event == SW_EVENT_HEAP)
        add_heap(profile, tracer, recording);
    else if (event != SW_NO_EVENT)
        sw_profile_add_samples(profile, tracer, recording, (enum sw_event)event, 0, UINT64_MAX);
}
