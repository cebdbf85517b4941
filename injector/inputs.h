/* INPUT... operands that are output directories or recordings, from any machines. Context: tool.
 * One recording is in memory at a time. Each warning is said on standard error, once. */
#pragma once
#include "analyzers/base/error.h"
#include "analyzers/profile/view.h"
#include "analyzers/profile/whole_run.h"

struct sw_inputs;

/* Whether it is a directory, or a file that is named like a recording or begins like one. */
bool sw_is_recorded_input(const char *path);

/* Each path is one run, from whose start --from and --to count. A recording that is met twice counts once.
 * Returns NULL if a path gives no recording. `view` must outlast the result, and `error` must not be NULL. */
struct sw_inputs *sw_inputs_open(char *const *paths, size_t count, const struct sw_view *view,
                                 struct sw_error *error);
/* Says which modules had no names, and frees every trace. NULL is allowed. */
void sw_inputs_close(struct sw_inputs *inputs);

/* The recordings in the order they began, with their generated code named. Each lasts until the next call.
 * After the last comes NULL, and then the first again. */
const struct sw_recording *sw_inputs_next(struct sw_inputs *inputs);
/* Its filter is that of the recording last returned. */
struct sw_tracer *sw_inputs_tracer(struct sw_inputs *inputs);
/* The wall clock when the earliest began. */
uint64_t sw_inputs_began_ns(const struct sw_inputs *inputs);

/* Whether any recording has this profile. If not, the error says which they do have. */
bool sw_inputs_hold(const struct sw_inputs *inputs, const struct sw_profile_kind *kind,
                    struct sw_error *error);
/* Adds what the recording last returned has of it, as for profile/NAME.folded. Samples of requested captures
 * are used only if no recording covers its whole run. */
void sw_inputs_add(struct sw_inputs *inputs, const struct sw_profile_kind *kind, struct sw_profile *profile);
/* Call after the last sw_inputs_add. Fails if the profile is empty. */
bool sw_inputs_finish(const struct sw_inputs *inputs, const struct sw_profile_kind *kind,
                      struct sw_profile *profile, struct sw_error *error);

/* All of the above for one profile, whose traces last until the inputs are closed. Free it even if it fails.
 */
bool sw_inputs_merge(struct sw_inputs *inputs, const struct sw_profile_kind *kind, struct sw_profile *profile,
                     struct sw_error *error);
