#include "analyzers/report/gate.h"

#include <stdlib.h>

#include "analyzers/report/state.h"

#define MATCHES_SHOWN 5

static bool matches(const struct sw_settings *settings, const struct sw_reported_incident *shown)
{
    return settings->watch_fail_on >> shown->kind & 1 && shown->status != SW_STATUS_LEVELLED_OFF &&
           sw_heeds(sw_settings_for(settings, shown->kind, shown->rule), shown->notice);
}

static size_t say_matches(const struct sw_reporter *reporter, const struct sw_settings *settings)
{
    size_t count = 0;
    bool only_notices = true;
    SW_EACH(incident, &reporter->incidents) {
        const struct sw_reported_incident *shown = &incident->shown;
        if (!matches(settings, shown))
            continue;
        only_notices &= shown->notice != SW_NOTICE_NONE;
        if (++count > MATCHES_SHOWN)
            continue;
        sw_run_say(reporter, SW_LINE_WARNING, "--fail-on matches %03u-%s (%s, pid %u): %s", shown->number,
                   sw_incidents[shown->kind].name, sw_status_text(shown->status, shown->process_ended),
                   shown->pid,
                   incident->json ? shown->summary : "its report was removed to stay within max_disk");
    }
    if (count > MATCHES_SHOWN)
        sw_run_say(reporter, SW_LINE_WARNING, "--fail-on matches %zu more", count - MATCHES_SHOWN);
    if (count && only_notices)
        sw_run_say(reporter, SW_LINE_WARNING,
                   "--fail-on matches only notices, which --min-severity problem would pass");
    return count;
}

static size_t forgotten_incidents(const struct sw_reporter *reporter)
{
    size_t count = 0;
    SW_EACH(incident, &reporter->incidents)
        count += !incident->json;
    return count;
}

/* Why an incident may be missing, or NULL. */
static const char *blind_spot(const struct sw_reporter *reporter, uint64_t kinds)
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
    if (lost)
        return "some records could not be written";
    if (reporter->facts.unreadable)
        return SW_RECORDINGS_FOLDER "/" SW_FACTS_FILE " cannot be read";
    if (!root)
        return "the program was not watched";
    if (root->status.cut_bytes)
        return "the program's recording is cut short";
    if (root->ending == SW_ENDING_EXEC)
        return "the program turned into one that was not watched";
    if (root->ending == SW_ENDING_AGENT_OFF)
        return "the agent switched itself off before the program ended";
    if (sw_facts_count(&reporter->facts, "removed", "incidents") > forgotten_incidents(reporter))
        return "incidents were removed to stay within max_disk";
    if (kinds >> SW_INCIDENT_RULE & 1 && reporter->has_unsuited_rule)
        return "a rule was off, because its threshold does not suit its meter";
    return NULL;
}

static void say_gaps(const struct sw_reporter *reporter)
{
    static const char *const causes[] = {"sandboxed", "cramped",  "threadless", "foreign",
                                         "traced",    "emulated", "old_glibc"};
    uint64_t unwatched = 0, running = 0;
    for (size_t i = 0; i < SW_COUNT_OF(causes); i++)
        unwatched += sw_facts_count(&reporter->facts, "tally", causes[i]);
    SW_EACH(process, &reporter->processes) {
        unwatched += (*process)->ending == SW_ENDING_AGENT_OFF;
        running += (*process)->readable && (*process)->ending == SW_ENDING_RUNNING;
    }
    if (unwatched)
        sw_run_say(reporter, SW_LINE_WARNING,
                   "--fail-on does not cover %s child process%s that ran unwatched",
                   sw_format_count((double)unwatched).text, unwatched == 1 ? "" : "es");
    if (running)
        sw_run_say(reporter, SW_LINE_WARNING, "--fail-on covers %s running process%s only until now",
                   sw_format_count((double)running).text, running == 1 ? "" : "es");
}

/* A rule whose counter never appeared is no failure: a count of errors appears only with the first error. */
static void say_unapplied_rules(const struct sw_reporter *reporter)
{
    sw_run_notes notes = {0};
    sw_run_add_rule_notes(reporter, &notes);
    SW_EACH(note, &notes)
        sw_run_say(reporter, SW_LINE_WARNING, "--fail-on passes, but %s", note->text);
    sw_run_notes_free(&notes);
}

enum sw_verdict sw_reporter_judge(const struct sw_reporter *reporter, const struct sw_settings *settings)
{
    uint64_t kinds = settings->watch_fail_on;
    if (say_matches(reporter, settings))
        return SW_VERDICT_FAIL;
    const char *blind = blind_spot(reporter, kinds);
    if (blind) {
        sw_run_say(reporter, SW_LINE_WARNING, "--fail-on cannot judge this run: %s", blind);
        return SW_VERDICT_UNKNOWN;
    }
    say_gaps(reporter);
    if (kinds >> SW_INCIDENT_RULE & 1)
        say_unapplied_rules(reporter);
    return SW_VERDICT_PASS;
}
