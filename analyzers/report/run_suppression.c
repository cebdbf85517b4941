/* Which patterns apply to a run's incidents, and the count of those that they suppress. */
#include <stdlib.h>
#include <string.h>

#include "agent/settings/named_rules.h"
#include "analyzers/diagnose/suppression.h"
#include "analyzers/report/state.h"

void sw_reporter_suppress(struct sw_reporter *reporter, enum sw_incident_kind kind, const char *patterns)
{
    free(reporter->more_patterns[kind]);
    reporter->more_patterns[kind] = sw_copy_text(patterns);
}

void sw_reporter_suppress_rule(struct sw_reporter *reporter, int slot, const char *patterns)
{
    if (!reporter->more_rule_patterns)
        reporter->more_rule_patterns = json_object();
    json_object_set_new(reporter->more_rule_patterns, sw_named_rule_id(slot), json_string_nocheck(patterns));
}

void sw_reporter_ignore_recorded_patterns(struct sw_reporter *reporter)
{
    reporter->ignores_recorded_patterns = true;
}

char *sw_run_patterns(const struct sw_reporter *reporter, const struct sw_recording *recording,
                      const struct sw_incident *incident)
{
    const char *recorded =
        reporter->ignores_recorded_patterns ? NULL : sw_incident_patterns(recording, incident);
    int slot = sw_named_rule_find(incident->rule, strlen(incident->rule));
    const json_t *own =
        slot == SW_NO_RULE ? NULL : json_object_get(reporter->more_rule_patterns, sw_named_rule_id(slot));
    const char *more = own ? json_string_value(own) : reporter->more_patterns[incident->head.kind];
    return sw_format("%s,%s", recorded ? recorded : "", more ? more : "");
}

bool sw_run_suppresses(struct sw_reporter *reporter, struct sw_run_process *process,
                       const struct sw_incident *incident, struct sw_incident *capture)
{
    uint64_t *judged = sw_map_at(&process->suppressed, incident->number);
    if (*judged == incident->revision)
        return true;
    unsigned kind = incident->head.kind;
    char *patterns = sw_run_patterns(reporter, process->recording, incident);
    bool suppressed =
        !sw_find_unsuppressed(reporter->symbols, process->recording, incident, patterns, capture);
    free(patterns);
    /* One that this reporter has announced stays, with its report. */
    if (suppressed != (*judged != 0) && !sw_map_get(&process->incidents, incident->number)) {
        reporter->suppressed[kind] += suppressed ? 1 : -1;
        reporter->summary_is_stale = true;
        if (suppressed)
            sw_run_remove_old_report(reporter, process, incident);
    }
    *judged = suppressed ? incident->revision : 0;
    return suppressed;
}

json_t *sw_run_suppressed_json(const struct sw_reporter *reporter)
{
    json_t *counts = json_object();
    for (unsigned kind = 0; kind < SW_INCIDENT_COUNT; kind++)
        if (reporter->suppressed[kind])
            sw_json_set_number(counts, sw_incidents[kind].name, reporter->suppressed[kind]);
    return counts;
}
