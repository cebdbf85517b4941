#include "analyzers/run/incidents.h"

#include <stdlib.h>
#include <string.h>

#include "agent/settings/named_rules.h"
#include "analyzers/diagnose/loop_exit.h"
#include "analyzers/diagnose/suppression.h"

void sw_suppress_kind(struct sw_suppressions *suppressions, enum sw_incident_kind kind, const char *patterns)
{
    free(suppressions->by_kind[kind]);
    suppressions->by_kind[kind] = sw_copy_text(patterns);
}

void sw_suppress_rule(struct sw_suppressions *suppressions, int slot, const char *patterns)
{
    if (!suppressions->by_rule)
        suppressions->by_rule = json_object();
    json_object_set_new(suppressions->by_rule, sw_named_rule_id(slot), json_string_nocheck(patterns));
}

void sw_suppressions_free(struct sw_suppressions *suppressions)
{
    for (size_t kind = 0; kind < SW_INCIDENT_COUNT; kind++)
        free(suppressions->by_kind[kind]);
    json_decref(suppressions->by_rule);
}

static const char *added_patterns(const struct sw_suppressions *more, const struct sw_incident *incident)
{
    int slot = sw_named_rule_find(incident->rule, strlen(incident->rule));
    const json_t *own = slot == SW_NO_RULE ? NULL : json_object_get(more->by_rule, sw_named_rule_id(slot));
    return own ? json_string_value(own) : more->by_kind[incident->head.kind];
}

char *sw_patterns_for(const struct sw_suppressions *more, const struct sw_recording *recording,
                      const struct sw_incident *incident)
{
    const char *recorded = more && more->ignores_recorded ? NULL : sw_incident_patterns(recording, incident);
    const char *added = more ? added_patterns(more, incident) : NULL;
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
