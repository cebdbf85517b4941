/* Which of a recording's incidents count. Context: tool. silent_death.h adds the one that a killed process
 * could not write. */
#pragma once
#include "analyzers/base/json.h"
#include "analyzers/read/symbols.h"

/* What a command suppresses besides the patterns in the recordings. All zeros is nothing. */
struct sw_suppressions {
    char *by_kind[SW_INCIDENT_COUNT];
    json_t *by_rule; /* patterns by the id of a named rule; or NULL */
    bool ignores_recorded;
};

void sw_suppress_kind(struct sw_suppressions *suppressions, enum sw_incident_kind kind, const char *patterns);
/* `slot` is one of agent/settings/named_rules.h. */
void sw_suppress_rule(struct sw_suppressions *suppressions, int slot, const char *patterns);
void sw_suppressions_free(struct sw_suppressions *suppressions);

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
