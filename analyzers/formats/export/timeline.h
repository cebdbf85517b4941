/* What a recording shows on the tracks of a trace. Context: tool.
 * A slice has a start and a length that were recorded. What lacks either is an instant. */
#pragma once
#include "analyzers/formats/export/tracks.h"
#include "analyzers/profile/whole_run.h"

/* Counters, waits, pauses, incidents, and the samples of `sampled`, which is not a snapshot. The tracer must
 * have a filter. */
void sw_timeline_add(struct sw_tracks *tracks, struct sw_tracer *tracer, const struct sw_recording *recording,
                     const struct sw_profile_kind *sampled);

/* timeline_calls.c: the calls that were recorded singly. Free them after sw_tracks_end_process. */
struct sw_timeline_calls;
struct sw_timeline_calls *sw_timeline_add_calls(struct sw_tracks *tracks, struct sw_tracer *tracer);
bool sw_timeline_shows_call(const struct sw_timeline_calls *calls, const struct sw_kept_sample *io_sample);
void sw_timeline_calls_free(struct sw_timeline_calls *calls);

/* timeline_threads.c, for the above. */
struct sw_slice sw_timeline_slice_of(const struct sw_kept_sample *sample, const char *category,
                                     const char *what, const char *unit);
void sw_timeline_add_samples(struct sw_tracks *tracks, struct sw_tracer *tracer,
                             const struct sw_timeline_calls *calls, const struct sw_profile_kind *sampled);
void sw_timeline_add_seen_waits(struct sw_tracks *tracks, struct sw_tracer *tracer,
                                const struct sw_incident *incident);
