#include "analyzers/run/incidents.h"

#include <stdlib.h>
#include <string.h>

#include "agent/settings/named_rules.h"
#include "analyzers/diagnose/loop_exit.h"
#include "analyzers/diagnose/suppression.h"

static const char *added_patterns(const struct sw_settings *settings, const struct sw_incident *incident)
{
    int slot = sw_named_rule_find(incident->rule, strlen(incident->rule));
    return slot == SW_NO_RULE ? settings->kinds[incident->head.kind].suppress
                              : settings->rules[slot].common.suppress;
}

char *sw_patterns_for(const struct sw_suppressions *more, const struct sw_recording *recording,
                      const struct sw_incident *incident)
{
    const char *recorded = more && more->ignores_recorded ? NULL : sw_incident_patterns(recording, incident);
    const char *added = more && more->settings ? added_patterns(more->settings, incident) : NULL;
    return sw_format("%s,%s", recorded ?: "", added ?: "");
}

enum sw_outcome sw_judge_incident(struct sw_symbols *symbols, const struct sw_suppressions *more,
                                  const struct sw_recording *recording, const struct sw_incident *incident,
                                  bool was_reported, struct sw_incident *capture)
{
    if (incident->head.kind >= SW_INCIDENT_COUNT)
        return SW_OUTCOME_UNKNOWN_KIND;
    if (!was_reported && sw_loop_was_left(symbols, recording, incident))
        return SW_OUTCOME_FALSE_ALARM;
    SW_AUTO_FREE char *patterns = sw_patterns_for(more, recording, incident);
    return sw_find_unsuppressed(symbols, recording, incident, patterns, capture) ? SW_OUTCOME_COUNTS
                                                                                 : SW_OUTCOME_SUPPRESSED;
}
