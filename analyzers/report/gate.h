/* --fail-on: whether a run passes.
 * Context: tool. */
#pragma once
#include "analyzers/report/reporter.h"

enum sw_verdict {
    SW_VERDICT_UNKNOWN, /* nothing matched, but an incident could have been missed */
    SW_VERDICT_PASS,
    SW_VERDICT_FAIL,
};

/* After sw_reporter_finish. Goes by fail_on and min_severity. Says why, as a warning, unless the run passes
 * with all of it watched. */
enum sw_verdict sw_reporter_judge(const struct sw_reporter *reporter, const struct sw_settings *settings);
