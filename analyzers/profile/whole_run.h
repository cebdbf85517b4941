/* The profiles of a whole run, by name: what profile/NAME.folded holds, and what export and flame merge.
 * Context: tool. */
#pragma once
#include "analyzers/profile/events.h"
#include "analyzers/profile/profile.h"

/* The profiles that follow those of the events. */
enum { SW_PROFILE_ALLOC_COUNT = SW_EVENT_COUNT, SW_PROFILE_PEAK, SW_PROFILE_MMAP_COUNT, SW_PROFILE_COUNT };

struct sw_profile_kind {
    struct sw_event_info info;
    enum sw_event event; /* SW_FIRST_NAMED_EVENT for any named one, since each process has its own numbers */
    const char *counted; /* as in a profile */
    const char *page_help; /* NULL if the page uses `info.help` */
    bool by_count, is_peak;
};

/* `index` is below SW_PROFILE_COUNT. */
struct sw_profile_kind sw_profile_kind_at(int index);
/* `name` must outlast the result. */
struct sw_profile_kind sw_profile_kind_of_named(const char *name);
/* A name that is not in the table is taken for a named event. */
struct sw_profile_kind sw_profile_kind_called(const char *name);
/* An empty profile of that kind. */
struct sw_profile sw_profile_of_kind(const struct sw_profile_kind *kind);

/* Whether the recording's samples of this event cover only the captures that were asked for, and so say
 * nothing of the whole run. */
bool sw_sampled_only_on_request(const struct sw_recording *recording, enum sw_event event);

enum sw_coverage {
    SW_COVERS_NOTHING,
    SW_COVERS_CAPTURES, /* it was sampled only while `selfwatch capture` asked */
    SW_COVERS_RUN,
};
enum sw_coverage sw_coverage_of(const struct sw_recording *recording, const struct sw_profile_kind *kind);

/* Adds all that the recording has of this kind. The tracer must have a filter. */
void sw_profile_add_recording(struct sw_profile *profile, struct sw_tracer *tracer,
                              const struct sw_recording *recording, const struct sw_profile_kind *kind);
