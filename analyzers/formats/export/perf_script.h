/* Samples as the text of `perf script`, in order of time. Context: tool.
 *
 * FlameScope counts samples and ignores their periods, whereas ours differ in weight. So they are resampled
 * as samples of one period, each spread over the time that it stands for. */
#pragma once
#include "analyzers/profile/whole_run.h"

struct sw_perf_script;

/* The kind is not a snapshot. `unit` is that of the samples' values. */
struct sw_perf_script *sw_perf_script_new(const struct sw_profile_kind *kind, enum sw_unit unit);
void sw_perf_script_free(struct sw_perf_script *script);

/* Recordings come in the order they began. Each must last until its samples have been taken. */
void sw_perf_script_begin_recording(struct sw_perf_script *script, const struct sw_recording *recording);
/* For a profile's `on_sample`; `context` is the writer. The trace must last until it has been written. */
void sw_perf_script_take(void *context, const struct sw_kept_sample *sample);

/* How much time was left out because no recording covers it. */
uint64_t sw_perf_script_skipped_ns(const struct sw_perf_script *script);
void sw_perf_script_write(struct sw_perf_script *script, FILE *out);
