#include "analyzers/report/filter.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzers/report/run.h"
#include "analyzers/report/suppression.h"

struct sw_filter sw_filter_of_run(const struct sw_reporter *reporter)
{
    struct sw_filter filter = {&reporter->view, UINT64_MAX};
    SW_EACH(process, &reporter->processes)
        if ((*process)->head.pid && (*process)->head.realtime_ns < filter.began_ns)
            filter.began_ns = (*process)->head.realtime_ns;
    return filter;
}

bool sw_filter_drops(const struct sw_filter *filter, const struct sw_trace *trace)
{
    const struct sw_view *view = filter ? filter->view : NULL;
    return view && ((*view->include && !sw_patterns_match(view->include, trace)) ||
                    (*view->exclude && sw_patterns_match(view->exclude, trace)));
}

static bool is_in_range(const struct sw_filter *filter, uint64_t realtime_ns)
{
    uint64_t since_ns = realtime_ns > filter->began_ns ? realtime_ns - filter->began_ns : 0;
    return since_ns >= filter->view->from_ns && (!filter->view->to_ns || since_ns <= filter->view->to_ns);
}

static bool is_listed(const char *threads, const char *name, uint32_t tid)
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

static const struct sw_trace *under_thread(struct sw_tracer *tracer, const struct sw_trace *trace,
                                           const char *name, uint32_t tid)
{
    char *label =
        tid ? sw_format("[%s%stid=%u]", name, *name ? " " : "", tid) : sw_copy_text("[other threads]");
    trace = sw_trace_under(tracer, trace, label);
    free(label);
    return trace;
}

/* A row with no count stands for one event. */
static double count_of(const struct sw_sample_row *sample)
{
    return isfinite(sample->count) && sample->count > 0 ? sample->count : 1;
}

void sw_filter_add_sample(struct sw_profile *profile, struct sw_tracer *tracer,
                          const struct sw_recording *recording, const struct sw_sample_row *sample,
                          const struct sw_trace *trace)
{
    if (!tracer->filter) {
        sw_profile_add(profile, trace, (double)sample->weight);
        return;
    }
    const struct sw_view *view = tracer->filter->view;
    const struct sw_recorded_thread *thread = sw_recording_thread(recording, sample->tid);
    const char *name = thread ? thread->name : "";
    double value = view->by_count || profile->by_count ? count_of(sample) : (double)sample->weight;
    profile->lacks_threads |= !sample->tid;
    if (!is_in_range(tracer->filter, sw_recording_realtime(recording, sample->time_ns)) ||
        (*view->threads && (!sample->tid || !is_listed(view->threads, name, sample->tid))))
        profile->filtered += value;
    else
        sw_profile_add(profile, view->by_thread ? under_thread(tracer, trace, name, sample->tid) : trace,
                       value);
}

void sw_filter_add_held(struct sw_profile *profile, const struct sw_tracer *tracer,
                        const struct sw_trace *trace, double bytes, double blocks)
{
    bool by_count = tracer->filter->view->by_count;
    profile->is_snapshot = true;
    profile->counted = by_count ? "blocks" : NULL;
    sw_profile_add(profile, trace, by_count ? blocks : bytes);
}

void sw_filter_finish(struct sw_reporter *reporter, struct sw_profile *profile, const char *name)
{
    const struct sw_view *view = &reporter->view;
    if (view->by_count)
        profile->unit = SW_UNIT_COUNT;
    if (profile->is_snapshot && profile->total > 0 && (*view->threads || view->from_ns || view->to_ns))
        sw_run_warn(reporter,
                    sw_format("the %s profile is a snapshot, so it is not filtered by thread or time", name));
    if (profile->lacks_threads && *view->threads)
        sw_run_warn(reporter,
                    sw_format("--thread leaves out the %s samples whose thread was not recorded", name));
    else if (profile->filtered > 0 && !(profile->total > 0))
        sw_run_warn(reporter, sw_format("the filters leave nothing of the %s profile", name));
}
