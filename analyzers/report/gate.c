#include "analyzers/report/gate.h"

#include <stdlib.h>

#include "analyzers/report/blind_spot.h"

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
                   incident->json ? incident->headline : "its report was removed to stay within max_disk");
    }
    if (count > MATCHES_SHOWN)
        sw_run_say(reporter, SW_LINE_WARNING, "--fail-on matches %zu more", count - MATCHES_SHOWN);
    if (count && only_notices)
        sw_run_say(reporter, SW_LINE_WARNING,
                   "--fail-on matches only notices, which --min-severity problem would pass");
    return count;
}

static void say_gaps(const struct sw_reporter *reporter)
{
    uint64_t unwatched = sw_run_unwatched_processes(reporter), running = 0;
    SW_EACH(process, &reporter->processes)
        running += (*process)->readable && (*process)->ending == SW_ENDING_RUNNING;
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
    const char *blind = sw_run_blind_spot(reporter);
    if (!blind && kinds >> SW_INCIDENT_RULE & 1 && reporter->has_unsuited_rule)
        blind = "a rule was off, because its threshold does not suit its meter";
    if (blind) {
        sw_run_say(reporter, SW_LINE_WARNING, "--fail-on cannot judge this run: %s", blind);
        return SW_VERDICT_UNKNOWN;
    }
    say_gaps(reporter);
    if (kinds >> SW_INCIDENT_RULE & 1)
        say_unapplied_rules(reporter);
    return SW_VERDICT_PASS;
}
