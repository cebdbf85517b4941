/* Which of a recording's incidents count. Context: tool. silent_death.h adds the one that a killed process
 * could not write. */
#pragma once
#include "agent/settings/settings.h"
#include "analyzers/read/symbols.h"

/* What a command suppresses besides the patterns in the recordings. All zeros is nothing. */
struct sw_suppressions {
    const struct sw_settings *settings; /* or NULL */
    bool ignores_recorded;
};

/* All the patterns that apply to an incident of a known kind, to free. `more` may be NULL. */
char *sw_patterns_for(const struct sw_suppressions *more, const struct sw_recording *recording,
                      const struct sw_incident *incident);

enum sw_outcome {
    SW_OUTCOME_COUNTS,
    SW_OUTCOME_SUPPRESSED,
    SW_OUTCOME_FALSE_ALARM, /* a stall of an event loop that the program had left */
    SW_OUTCOME_UNKNOWN_KIND,
};

/* If the incident counts, sets `capture` to it as of its latest capture that is not suppressed. One that
 * `was_reported` is no longer examined for a false alarm. `more` may be NULL. */
enum sw_outcome sw_judge_incident(struct sw_symbols *symbols, const struct sw_suppressions *more,
                                  const struct sw_recording *recording, const struct sw_incident *incident,
                                  bool was_reported, struct sw_incident *capture);
