/* The reporter's count of the incidents that are suppressed. */
#include "analyzers/report/state.h"

void sw_reporter_suppress(struct sw_reporter *reporter, struct sw_suppressions suppressions)
{
    reporter->suppressions = suppressions;
}

bool sw_run_incident_counts(struct sw_reporter *reporter, struct sw_run_process *process,
                            const struct sw_incident *incident, struct sw_incident *capture)
{
    uint64_t suppressed_revision = sw_map_get(&process->suppressed, incident->number);
    if (suppressed_revision == incident->revision)
        return false;
    bool was_reported = sw_run_entry_of(reporter, process, incident) != NULL;
    enum sw_outcome outcome = sw_judge_incident(reporter->symbols, &reporter->suppressions,
                                                process->recording, incident, was_reported, capture);
    if (outcome == SW_OUTCOME_UNKNOWN_KIND)
        sw_run_warn(reporter,
                    sw_format("%s has an incident of a kind that needs a newer selfwatch", process->file));
    bool suppressed = outcome == SW_OUTCOME_SUPPRESSED;
    if (!suppressed && outcome != SW_OUTCOME_COUNTS)
        return false;
    /* An incident that this reporter has announced stays, with its report. */
    if (suppressed != (suppressed_revision != 0) && !was_reported) {
        reporter->suppressed[incident->head.kind] += suppressed ? 1 : -1;
        reporter->summary_is_stale = true;
        if (suppressed)
            sw_run_remove_old_report(reporter, process, incident);
    }
    *sw_map_at(&process->suppressed, incident->number) = suppressed ? incident->revision : 0;
    return !suppressed;
}
