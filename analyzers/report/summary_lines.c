/* The few lines that close a run, all taken from summary.json's contents. */
#include <stdlib.h>
#include <string.h>

#include "analyzers/page/page.h"
#include "analyzers/report/state.h"

#define INCIDENTS_SHOWN 5
#define NOTES_SHOWN 4

static const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static double number_of(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

char *sw_summary_end_text(const json_t *end)
{
    const char *how = text_of(end, "how");
    if (strcmp(how, "exit") == 0)
        return sw_format("exited with status %.0f", number_of(end, "status"));
    if (*text_of(end, "sent_for"))
        return sw_format("was killed by %s, which selfwatch sent for incident %s", text_of(end, "name"),
                         text_of(end, "sent_for"));
    if (strcmp(how, "signal") == 0)
        return sw_format("was killed by %s", text_of(end, "name"));
    if (strcmp(how, "running") == 0)
        return sw_copy_text("is still running");
    return sw_copy_text(strcmp(how, "unknown") == 0 ? "ended without a trace (killed?)"
                                                    : "went on unwatched");
}

const json_t *sw_summary_main_process(const json_t *processes)
{
    const json_t *chosen = json_array_get(processes, 0);
    for (size_t i = 1; i < json_array_size(processes); i++)
        if (number_of(json_array_get(processes, i), "pid") == number_of(chosen, "pid"))
            chosen = json_array_get(processes, i);
    return chosen;
}

static void say_exact_heap(const struct sw_reporter *reporter, const json_t *heap)
{
    if (json_object_get(heap, "blocks_at_exit"))
        sw_run_say(reporter, SW_LINE_SUMMARY,
                   "left on the heap at exit: %s bytes in %s block%s (profile/heap.svg)",
                   sw_format_count(number_of(heap, "bytes_at_exit")).text,
                   sw_format_count(number_of(heap, "blocks_at_exit")).text,
                   number_of(heap, "blocks_at_exit") == 1 ? "" : "s");
    if (number_of(heap, "peak_bytes") > 0)
        sw_run_say(reporter, SW_LINE_SUMMARY, "the heap's peak: %s bytes (profile/peak.svg)",
                   sw_format_count(number_of(heap, "peak_bytes")).text);
}

static void say_processes(const struct sw_reporter *reporter, const json_t *summary)
{
    const json_t *processes = json_object_get(summary, "processes");
    const json_t *process = sw_summary_main_process(processes);
    if (!process) {
        sw_run_say(reporter, SW_LINE_SUMMARY, "nothing was recorded");
        return;
    }
    const json_t *totals = json_object_get(summary, "totals");
    char *end = sw_summary_end_text(json_object_get(process, "end"));
    char *others = json_array_size(processes) > 1
                       ? sw_format(" in %zu recordings", json_array_size(processes))
                       : sw_copy_text("");
    double brief = number_of(summary, "brief_processes");
    char *left_out = brief > 0 ? sw_format(", not counting %s child process%s too brief to record",
                                           sw_format_count(brief).text, brief == 1 ? "" : "es")
                               : sw_copy_text("");
    sw_run_say(reporter, SW_LINE_SUMMARY,
               "%s (pid %.0f) %s; watched for %s: %s of CPU and at most %s resident%s%s",
               text_of(process, "program"), number_of(process, "pid"), end,
               sw_format_duration(number_of(process, "seconds") * 1e9).text,
               sw_format_duration(number_of(totals, "cpu_ns")).text,
               sw_format_size(number_of(totals, "peak_resident_bytes")).text, others, left_out);
    say_exact_heap(reporter, json_object_get(process, "exact_heap"));
    free(left_out);
    free(others);
    free(end);
}

/* The launcher has said its own already, and many processes tend to have the same one. */
static void say_notes(const struct sw_reporter *reporter, const json_t *notes)
{
    json_t *distinct = json_array();
    for (size_t i = 0; i < json_array_size(notes) && json_array_size(distinct) <= NOTES_SHOWN; i++) {
        const json_t *note = json_array_get(notes, i);
        if (strcmp(text_of(note, "kind"), "launcher") != 0 && strcmp(text_of(note, "kind"), "info") != 0)
            sw_json_add_to_set(distinct, text_of(note, "text"));
    }
    for (size_t i = 0; i < json_array_size(distinct); i++)
        sw_run_say(reporter, SW_LINE_SUMMARY, "note: %s",
                   i < NOTES_SHOWN ? json_string_value(json_array_get(distinct, i)) : "more in summary.json");
    json_decref(distinct);
}

static void say_dropped(const struct sw_reporter *reporter, json_t *dropped)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = sw_text_stream(&text, &size);
    const char *separator = "";
    for (void *at = json_object_iter(dropped); at; at = json_object_iter_next(dropped, at)) {
        double count = json_number_value(json_object_iter_value(at));
        if (count == 0)
            continue;
        fputs(separator, out);
        for (const char *letter = json_object_iter_key(at); *letter; letter++)
            fputc(*letter == '_' ? ' ' : *letter, out);
        fprintf(out, " %s", sw_format_count(count).text);
        separator = ", ";
    }
    if (*separator && *text_of(dropped, "last_error"))
        fprintf(out, " (%s)", text_of(dropped, "last_error"));
    fclose(out);
    if (size)
        sw_run_say(reporter, SW_LINE_SUMMARY, "dropped: %s", text);
    free(text);
}

static void say_why_unwatched(const struct sw_reporter *reporter, const json_t *dropped)
{
    static const struct {
        const char *key, *cause;
    } causes[] = {
        {"sandboxed_processes", "a seccomp filter"},
        {"cramped_processes", "a lack of address space"},
        {"foreign_processes", "a loader that could not load the agent (32-bit, musl, or no access to it)"},
        {"threadless_processes", "a limit that left no thread for the agent"}};
    for (size_t i = 0; i < SW_COUNT_OF(causes); i++) {
        double count = number_of(dropped, causes[i].key);
        if (count > 0)
            sw_run_say(reporter, SW_LINE_SUMMARY, "note: %s process%s ran unwatched, because of %s",
                       sw_format_count(count).text, count == 1 ? "" : "es", causes[i].cause);
    }
}

const json_t *sw_summary_cause_of(const json_t *incidents, const json_t *incident)
{
    const char *name = json_string_value(json_array_get(json_object_get(incident, "caused_by"), 0));
    for (size_t i = 0; name && i < json_array_size(incidents); i++)
        if (number_of(json_array_get(incidents, i), "number") == strtod(name, NULL))
            return json_array_get(incidents, i);
    return NULL;
}

static void say_incident(const struct sw_reporter *reporter, const json_t *incident, const char *lead)
{
    sw_run_say(reporter, SW_LINE_SUMMARY, "  %s%03.0f-%s (%s): %s", lead, number_of(incident, "number"),
               text_of(incident, "kind"), text_of(incident, "status"), text_of(incident, "summary"));
}

static void say_problems(const struct sw_reporter *reporter, const json_t *incidents)
{
    size_t count = json_array_size(incidents);
    size_t said = 0;
    for (size_t i = 0; i < count && said < INCIDENTS_SHOWN; i++) {
        const json_t *incident = json_array_get(incidents, i);
        if (sw_summary_cause_of(incidents, incident))
            continue;
        say_incident(reporter, incident, "");
        said++;
        for (size_t other = 0; other < count; other++)
            if (sw_summary_cause_of(incidents, json_array_get(incidents, other)) == incident) {
                say_incident(reporter, json_array_get(incidents, other), "  which caused ");
                said++;
            }
    }
    if (count > said)
        sw_run_say(reporter, SW_LINE_SUMMARY, "  and %zu more, in summary.json", count - said);
}

static void say_incidents(const struct sw_reporter *reporter, const json_t *incidents)
{
    size_t count = json_array_size(incidents);
    size_t problems = 0;
    for (size_t i = 0; i < count; i++)
        problems += !sw_summary_cause_of(incidents, json_array_get(incidents, i));
    const char *where = reporter->removed ? "nothing could be saved in" : "output is in";
    if (count == 0)
        sw_run_say(reporter, SW_LINE_SUMMARY, "no incidents; %s %s", where, reporter->path);
    else if (problems < count)
        sw_run_say(reporter, SW_LINE_SUMMARY, "%zu problem%s in %zu incidents; %s %s", problems,
                   sw_plural(problems), count, where, reporter->path);
    else
        sw_run_say(reporter, SW_LINE_SUMMARY, "%zu incident%s; %s %s", count, sw_plural(count), where,
                   reporter->path);
    say_problems(reporter, incidents);
    if (reporter->page.is_current)
        sw_run_say(reporter, SW_LINE_SUMMARY, "the whole run on one page: %s/" SW_PAGE_FILE, reporter->path);
}

static void say_suppressed(const struct sw_reporter *reporter, json_t *counts)
{
    for (void *at = json_object_iter(counts); at; at = json_object_iter_next(counts, at)) {
        double count = json_number_value(json_object_iter_value(at));
        sw_run_say(reporter, SW_LINE_SUMMARY, "suppressed: %.0f %s incident%s", count,
                   json_object_iter_key(at), sw_plural((uint64_t)count));
    }
}

void sw_run_say_summary(const struct sw_reporter *reporter, const json_t *summary)
{
    say_processes(reporter, summary);
    sw_run_say_io(reporter, json_object_get(summary, "processes"));
    say_notes(reporter, json_object_get(summary, "notes"));
    say_why_unwatched(reporter, json_object_get(summary, "dropped"));
    say_dropped(reporter, json_object_get(summary, "dropped"));
    say_suppressed(reporter, json_object_get(summary, "suppressed"));
    /* "No incidents" would be a false comfort if nothing was watched. */
    if (json_array_size(json_object_get(summary, "processes")) || reporter->incidents.count)
        say_incidents(reporter, json_object_get(summary, "incidents"));
}
