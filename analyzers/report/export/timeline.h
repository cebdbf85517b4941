/* What a recording shows on the tracks of a trace. Context: tool.
 * A slice has a start and a length that were recorded. What lacks either is an instant. */
#pragma once
#include "analyzers/report/export/tracks.h"
#include "analyzers/report/whole_run.h"

/* Counters, waits, pauses, incidents, and the samples of `sampled`, which is not a snapshot. The tracer must
 * have a filter. */
void sw_timeline_add(struct sw_tracks *tracks, struct sw_tracer *tracer, const struct sw_recording *recording,
                     const struct sw_profile_kind *sampled);

/* timeline_threads.c, for the above. */
void sw_timeline_add_samples(struct sw_tracks *tracks, struct sw_tracer *tracer,
                             const struct sw_profile_kind *sampled);
void sw_timeline_add_seen_waits(struct sw_tracks *tracks, struct sw_tracer *tracer,
                                const struct sw_incident *incident);
