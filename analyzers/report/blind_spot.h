/* Whether a run could have missed an incident. Gaps that only thin a profile, such as lost samples or trimmed
 * records, do not count. Context: tool. */
#pragma once
#include "analyzers/report/state.h"

/* Why an incident of a watched process may be missing, or NULL. */
const char *sw_run_blind_spot(const struct sw_reporter *reporter);
/* One of those answers. */
extern const char sw_run_root_unwatched[];

uint64_t sw_run_unwatched_processes(const struct sw_reporter *reporter);
