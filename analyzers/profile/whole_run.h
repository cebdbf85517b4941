/* The profiles of a whole run, by name: what profile/NAME.folded holds, and what export and flame merge.
 * Context: tool. */
#pragma once
#include "analyzers/profile/profile.h"

/* Each event's profile, and then these. */
enum { SW_PROFILE_ALLOC_COUNT = SW_EVENT_COUNT, SW_PROFILE_PEAK, SW_PROFILE_MMAP_COUNT, SW_PROFILE_COUNT };

struct sw_profile_kind {
    struct sw_event_info info;
    enum sw_event event; /* SW_FIRST_NAMED_EVENT for any named one, since each process has its own numbers */
    const char *counted; /* as in a profile */
    bool by_count, is_peak;
};

/* `index` is below SW_PROFILE_COUNT. */
struct sw_profile_kind sw_profile_kind_at(int index);
/* Any other name is taken for a named event, and must outlast the result. */
struct sw_profile_kind sw_profile_kind_called(const char *name);
/* An empty profile of that kind. */
struct sw_profile sw_profile_of_kind(const struct sw_profile_kind *kind);

/* The event's number in this recording, or SW_NO_EVENT. */
int sw_event_in(const struct sw_recording *recording, const struct sw_profile_kind *kind);

enum sw_coverage {
    SW_COVERS_NOTHING,
    SW_COVERS_CAPTURES, /* it was sampled only while `selfwatch capture` asked */
    SW_COVERS_RUN,
};
enum sw_coverage sw_coverage_of(const struct sw_recording *recording, const struct sw_profile_kind *kind);

/* Adds all that the recording has of this kind. The tracer must have a filter. */
void sw_profile_add_recording(struct sw_profile *profile, struct sw_tracer *tracer,
                              const struct sw_recording *recording, const struct sw_profile_kind *kind);
