#include "analyzers/report/blind_spot.h"

const char sw_run_root_unwatched[] = "the program was not watched";

static size_t forgotten_incidents(const struct sw_reporter *reporter)
{
    size_t count = 0;
    SW_EACH(incident, &reporter->incidents)
        count += !incident->json;
    return count;
}

const char *sw_run_blind_spot(const struct sw_reporter *reporter)
{
    const struct sw_run_process *root = sw_run_latest_root(reporter);
    bool lost = sw_facts_count(&reporter->facts, "tally", "lost_records") ||
                sw_facts_count(&reporter->facts, "tally", "unrecordable");
    SW_EACH(each, &reporter->processes) {
        const struct sw_run_process *process = *each;
        /* A child that is killed as it begins leaves an empty file, and has had no time for an incident. */
        if (process->status.damaged_bytes || (process->status.refusal[0] && process->size) ||
            (process->done && !process->readable && !process->status.refusal[0] && !process->size))
            return "a recording is damaged or cannot be read";
        lost |= process->totals[SW_COUNTER_LOST_RECORDS] != 0;
    }
    if (sw_facts_count(&reporter->facts, "tally", "unsaved"))
        return "a problem was found, but its records could not be written";
    if (lost)
        return "some records could not be written";
    if (reporter->facts.unreadable)
        return SW_RECORDINGS_FOLDER "/" SW_FACTS_FILE " cannot be read";
    if (sw_facts_count(&reporter->facts, "tally", "unfinished"))
        return "a process ended before the agent had written all that it had seen";
    if (!root)
        return sw_run_root_unwatched;
    if (root->status.cut_bytes)
        return "the program's recording is cut short";
    if (root->ending == SW_ENDING_EXEC)
        return "the program turned into one that was not watched";
    if (root->ending == SW_ENDING_AGENT_OFF)
        return "the agent switched itself off before the program ended";
    if (sw_facts_count(&reporter->facts, "removed", "incidents") > forgotten_incidents(reporter))
        return "incidents were removed to stay within max_disk";
    return NULL;
}

uint64_t sw_run_unwatched_processes(const struct sw_reporter *reporter)
{
    static const char *const causes[] = {"sandboxed", "cramped",  "threadless", "foreign",
                                         "traced",    "emulated", "old_glibc"};
    uint64_t unwatched = 0;
    for (size_t i = 0; i < SW_COUNT_OF(causes); i++)
        unwatched += sw_facts_count(&reporter->facts, "tally", causes[i]);
    SW_EACH(process, &reporter->processes)
        unwatched += (*process)->ending == SW_ENDING_AGENT_OFF;
    return unwatched;
}
