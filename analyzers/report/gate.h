/* --fail-on: whether a run passes.
 * Context: tool. */
#pragma once
#include "analyzers/report/reporter.h"

enum sw_verdict {
    SW_VERDICT_UNKNOWN, /* nothing matched, but an incident could have been missed */
    SW_VERDICT_PASS,
    SW_VERDICT_FAIL,
};

/* After sw_reporter_finish. `kinds` has a bit for each kind. Says why, as a warning, unless the run passes
 * with all of it watched. */
enum sw_verdict sw_reporter_judge(const struct sw_reporter *reporter, uint64_t kinds);
