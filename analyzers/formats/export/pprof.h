/* One profile, of any number of recordings, as pprof's gzipped profile.proto. Context: tool.
 *
 * For each recording, give sw_pprof_take the samples, all from one tracer, and then call
 * sw_pprof_end_recording. For a span of a live recording, make sw_pprof_take a profile's `on_sample` and call
 * sw_profile_add_samples with that span and a tracer that has a filter. */
#pragma once
#include "analyzers/profile/whole_run.h"

struct sw_pprof;

/* With `by_count`, pprof opens on the number of events rather than their time or bytes. */
struct sw_pprof *sw_pprof_new(const struct sw_profile_kind *kind, bool by_count);
void sw_pprof_free(struct sw_pprof *pprof);

/* `context` is the writer. */
void sw_pprof_take(void *context, const struct sw_kept_sample *sample);
/* The span, in the recording's time, is the one that was profiled. Spans come in the order they begin. */
void sw_pprof_end_recording(struct sw_pprof *pprof, const struct sw_recording *recording, uint64_t from_ns,
                            uint64_t to_ns);

/* Adds what was allocated to a heap profile, as Go's has it. Call before taking any sample. */
void sw_pprof_show_allocated(struct sw_pprof *pprof);
void sw_pprof_take_allocated(void *context, const struct sw_kept_sample *sample);

/* Sets the time, by the wall clock, in place of the recordings' spans. */
void sw_pprof_set_time(struct sw_pprof *pprof, uint64_t began_ns, uint64_t duration_ns);
/* Takes over the text, which becomes a comment. */
void sw_pprof_remark(struct sw_pprof *pprof, char *text);

/* Call once. A failed write is left on `out`. */
void sw_pprof_write(struct sw_pprof *pprof, FILE *out);
