#include "analyzers/profile/filter.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "agent/abi/sample_labels.h"

bool sw_filter_drops(const struct sw_filter *filter, const struct sw_trace *trace)
{
    const struct sw_view *view = filter ? filter->view : NULL;
    return view && ((*view->include && !sw_trace_matches(trace, view->include)) ||
                    (*view->exclude && sw_trace_matches(trace, view->exclude)));
}

static uint64_t since_start(const struct sw_filter *filter, const struct sw_recording *recording,
                            uint64_t time_ns)
{
    uint64_t realtime_ns = sw_recording_realtime(recording, time_ns);
    return realtime_ns > filter->began_ns ? realtime_ns - filter->began_ns : 0;
}

bool sw_filter_takes_span(const struct sw_filter *filter, const struct sw_recording *recording,
                          uint64_t from_ns, uint64_t to_ns)
{
    const struct sw_view *view = filter->view;
    return since_start(filter, recording, to_ns) >= view->from_ns &&
           (!view->to_ns || since_start(filter, recording, from_ns) <= view->to_ns);
}

void sw_filter_narrow(const struct sw_filter *filter, const struct sw_recording *recording, uint64_t *from_ns,
                      uint64_t *to_ns)
{
    const struct sw_view *view = filter->view;
    uint64_t first_ns = since_start(filter, recording, *from_ns);
    uint64_t last_ns = since_start(filter, recording, *to_ns);
    if (first_ns < view->from_ns)
        *from_ns += view->from_ns - first_ns;
    if (view->to_ns && last_ns > view->to_ns)
        *to_ns -= last_ns - view->to_ns;
}

bool sw_thread_is_listed(const char *threads, const char *name, uint32_t tid)
{
    char id[16];
    snprintf(id, sizeof id, "%u", tid);
    char *list = sw_copy_text(threads);
    char *rest = NULL;
    bool found = false;
    for (char *word = strtok_r(list, ",", &rest); word && !found; word = strtok_r(NULL, ",", &rest))
        found = strcmp(word, id) == 0 || strcmp(word, name) == 0 || fnmatch(word, name, 0) == 0;
    free(list);
    return found;
}

bool sw_filter_takes_thread(const struct sw_filter *filter, const struct sw_recording *recording,
                            uint32_t tid)
{
    if (!*filter->view->threads)
        return true;
    const struct sw_recorded_thread *thread = sw_recording_thread(recording, tid);
    return tid && sw_thread_is_listed(filter->view->threads, thread ? thread->name : "", tid);
}

const struct sw_trace *sw_trace_under_thread(struct sw_tracer *tracer, const struct sw_trace *trace,
                                             struct sw_thread_id thread)
{
    const char *name = thread.name;
    char *label = thread.tid ? sw_format("[%s%stid=%u]", name, *name ? " " : "", thread.tid)
                             : sw_format("[%s]", *name ? name : "other threads");
    trace = sw_trace_under(tracer, trace, label);
    free(label);
    return trace;
}

/* A row with no count stands for one event. */
static double count_of(const struct sw_sample_row *sample)
{
    return isfinite(sample->count) && sample->count > 0 ? sample->count : 1;
}

/* With a `recording`, the profile keeps the sample's thread. */
static void keep(struct sw_profile *profile, const struct sw_recording *recording,
                 const struct sw_kept_sample *sample)
{
    sw_profile_add_in_thread(profile, sample->trace, sample->value, recording, recording ? sample->tid : 0);
    if (!(sample->value > 0) || sample->trace->filtered || sample->trace->suppressed)
        return;
    profile->has_threads |= sample->tid != 0;
    if (profile->on_sample)
        profile->on_sample(profile->context, sample);
}

void sw_filter_add_sample(struct sw_profile *profile, struct sw_tracer *tracer,
                          const struct sw_recording *recording, const struct sw_sample_row *sample,
                          const struct sw_trace *trace)
{
    if (!tracer->filter) {
        sw_profile_add_in_thread(profile, trace, (double)sample->weight, recording, sample->tid);
        return;
    }
    const struct sw_view *view = tracer->filter->view;
    double value = view->by_count || profile->by_count ? count_of(sample) : (double)sample->weight;
    profile->lacks_threads |= !sample->tid;
    if (!sw_filter_takes_span(tracer->filter, recording, sample->time_ns, sample->time_ns) ||
        !sw_filter_takes_thread(tracer->filter, recording, sample->tid)) {
        profile->filtered += value;
        return;
    }
    if (view->by_thread) {
        const struct sw_recorded_thread *thread = sw_recording_thread(recording, sample->tid);
        struct sw_thread_id id = {thread && sample->tid ? thread->name : "", sample->tid};
        trace = sw_trace_under_thread(tracer, trace, id);
    }
    keep(profile, view->by_thread ? NULL : recording,
         &(struct sw_kept_sample){trace, sample->time_ns, sample->tid, SW_LABEL_OF(sample->flags),
                                  (double)sample->weight, count_of(sample), value});
}

void sw_filter_add_held(struct sw_profile *profile, const struct sw_tracer *tracer,
                        const struct sw_trace *trace, double bytes, double blocks)
{
    bool by_count = tracer->filter->view->by_count && !profile->by_weight;
    profile->is_snapshot = true;
    profile->counted = by_count ? "blocks" : NULL;
    keep(profile, NULL,
         &(struct sw_kept_sample){
             .trace = trace, .weight = bytes, .count = blocks, .value = by_count ? blocks : bytes});
}

bool sw_filter_check(const struct sw_view *view, const struct sw_profile *profile, const char *name,
                     struct sw_error *error)
{
    if (profile->is_snapshot && profile->total > 0 && (*view->threads || view->from_ns || view->to_ns))
        return sw_fail(error, "the %s profile is a snapshot, so it is not filtered by thread or time", name);
    if (profile->lacks_threads && *view->threads)
        return sw_fail(error, "--thread leaves out the %s samples whose thread was not recorded", name);
    if (profile->filtered > 0 && !(profile->total > 0))
        return sw_fail(error, "the filters leave nothing of the %s profile", name);
    return true;
}
