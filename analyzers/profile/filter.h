/* Applies the user's view to profiles. Context: tool. */
#pragma once
#include "analyzers/base/error.h"
#include "analyzers/profile/profile.h"
#include "analyzers/profile/view.h"

struct sw_filter {
    const struct sw_view *view;
    uint64_t began_ns; /* the wall clock at the start of the run */
};

/* Whether --include or --exclude leaves the stack out. `filter` may be NULL. */
bool sw_filter_drops(const struct sw_filter *filter, const struct sw_trace *trace);

/* Whether --from and --to take any part of a span of the recording's time. */
bool sw_filter_takes_span(const struct sw_filter *filter, const struct sw_recording *recording,
                          uint64_t from_ns, uint64_t to_ns);
/* Whether a list such as that of --thread has the id, or a glob that matches the name. */
bool sw_thread_is_listed(const char *threads, const char *name, uint32_t tid);
/* Cuts a span down to the part that --from and --to take, which must not be empty. */
void sw_filter_narrow(const struct sw_filter *filter, const struct sw_recording *recording, uint64_t *from_ns,
                      uint64_t *to_ns);
/* Whether --thread takes the thread. */
bool sw_filter_takes_thread(const struct sw_filter *filter, const struct sw_recording *recording,
                            uint32_t tid);

/* The same stack under a frame for its thread, as --by-thread shows it. */
const struct sw_trace *sw_trace_under_thread(struct sw_tracer *tracer, const struct sw_trace *trace,
                                             struct sw_thread_id thread);

/* Adds one sample, whose stack is `trace`, through the tracer's filter if it has one. */
void sw_filter_add_sample(struct sw_profile *profile, struct sw_tracer *tracer,
                          const struct sw_recording *recording, const struct sw_sample_row *sample,
                          const struct sw_trace *trace);

/* Adds what a stack holds in a snapshot, which knows neither threads nor times. */
void sw_filter_add_held(struct sw_profile *profile, const struct sw_tracer *tracer,
                        const struct sw_trace *trace, double bytes, double blocks);

/* Fails if the filters left nothing of the profile or could not be applied. */
bool sw_filter_check(const struct sw_view *view, const struct sw_profile *profile, const char *name,
                     struct sw_error *error);
