/* The top of the page: what is wrong and where to look, how the program ended, and what was not seen. */
#include <stdlib.h>
#include <string.h>

#include "analyzers/page/html.h"
#include "analyzers/page/parts.h"

#define FIRST_FINDINGS 8 /* the others are folded away */
#define MAX_REMARKS 16

static const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static double number_of(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

/* An effect is not a problem of its own, and neither is a capture that was asked for. */
static size_t count_problems(const json_t *incidents)
{
    size_t problems = 0;
    for (size_t i = 0; i < json_array_size(incidents); i++) {
        const json_t *incident = json_array_get(incidents, i);
        problems += !sw_summary_cause_of(incidents, incident) &&
                    strcmp(text_of(incident, "kind"), sw_incidents[SW_INCIDENT_MANUAL].name) != 0;
    }
    return problems;
}

void sw_page_write_title(FILE *out, const json_t *summary)
{
    const json_t *process = sw_summary_main_process(json_object_get(summary, "processes"));
    size_t problems = count_problems(json_object_get(summary, "incidents"));
    if (!process)
        fputs("Nothing was recorded", out);
    else if (problems)
        sw_html(out, "%s problem%s in %s", sw_format_count((double)problems).text, sw_plural(problems),
                text_of(process, "program"));
    else
        sw_html(out, "No problems found in %s", text_of(process, "program"));
}

static void write_run(FILE *out, const json_t *summary)
{
    const json_t *processes = json_object_get(summary, "processes");
    const json_t *process = sw_summary_main_process(processes);
    if (!process)
        return;
    const json_t *totals = json_object_get(summary, "totals");
    char *end = sw_summary_end_text(json_object_get(process, "end"));
    sw_html(out, "<p class=\"run\">%s", text_of(process, "program"));
    fprintf(out, " (pid %.0f) ", number_of(process, "pid"));
    sw_html(out, "<b>%s</b>. Watched for %s from <time>%s</time>: %s of CPU, and at most %s resident", end,
            sw_format_duration(number_of(process, "seconds") * 1e9).text, text_of(process, "started"),
            sw_format_duration(number_of(totals, "cpu_ns")).text,
            sw_format_size(number_of(totals, "peak_resident_bytes")).text);
    if (json_array_size(processes) > 1)
        fprintf(out, ", in %zu recordings", json_array_size(processes));
    double brief = number_of(summary, "brief_processes");
    if (brief > 0)
        sw_html(out, ". That leaves out %s child process%s too brief to record", sw_format_count(brief).text,
                brief == 1 ? "" : "es");
    fputs(".</p>\n", out);
    free(end);
}

static void write_where(FILE *out, const json_t *blame)
{
    if (!*text_of(blame, "function"))
        return;
    /* Nobody can open an offset in a stripped file. */
    const json_t *caller = json_object_get(blame, "named_caller");
    bool by_caller = *text_of(caller, "function");
    blame = by_caller ? caller : blame;
    sw_html(out, "%s <code>%s</code> ", by_caller ? "Look under" : "Open", text_of(blame, "function"));
    if (*text_of(blame, "file")) {
        sw_html(out, "at %s", text_of(blame, "file"));
        fprintf(out, ":%.0f", number_of(blame, "line"));
    } else {
        sw_html(out, "in %s", text_of(blame, "module"));
    }
    fputs(" &middot; ", out);
}

static void write_finding(FILE *out, const json_t *incidents, const json_t *incident, bool is_shown)
{
    unsigned number = (unsigned)number_of(incident, "number");
    fprintf(out, "<li><span class=\"kind\">#%u ", number);
    sw_html(out, "%s</span><div>", text_of(incident, "kind"));
    if (is_shown)
        fprintf(out, "<a href=\"#incident-%u\">", number);
    sw_html(out, "%s", text_of(incident, "summary"));
    fputs(is_shown ? "</a><p>" : "<p>", out);
    write_where(out, json_object_get(incident, "blame"));
    sw_html(out, "%s &middot; %s", text_of(incident, "status"), text_of(incident, "program"));
    fprintf(out, " (pid %.0f)", number_of(incident, "pid"));
    const json_t *cause = sw_summary_cause_of(incidents, incident);
    if (cause)
        fprintf(out, " &middot; caused by incident %.0f", number_of(cause, "number"));
    if (!is_shown)
        sw_html(out, " &middot; only in %s", text_of(incident, "folder"));
    fputs("</p></div></li>\n", out);
}

static void write_findings(FILE *out, const json_t *incidents, const struct sw_map *numbers_shown,
                           size_t most)
{
    size_t count = json_array_size(incidents);
    size_t listed = 0;
    if (!count)
        return;
    fputs("<ol class=\"findings\">\n", out);
    for (size_t i = 0; i < count; i++) {
        const json_t *incident = json_array_get(incidents, i);
        bool is_shown = sw_map_get(numbers_shown, (uint64_t)number_of(incident, "number"));
        if (i + most < count && !is_shown)
            continue;
        if (listed++ == FIRST_FINDINGS)
            fputs("</ol><details><summary>More incidents</summary><ol class=\"findings\">\n", out);
        write_finding(out, incidents, incident, is_shown);
    }
    fputs(listed > FIRST_FINDINGS ? "</ol></details>\n" : "</ol>\n", out);
    if (listed < count)
        fprintf(out, "<p class=\"aside\">%zu more incidents are in summary.json.</p>\n", count - listed);
}

struct remarks {
    FILE *out;
    struct sw_interner said;
    size_t most;
};

/* Many processes tend to have the same one. */
static void remark(struct remarks *remarks, const char *label, const char *text)
{
    size_t said = remarks->said.keys.count;
    if (said > remarks->most || sw_intern(&remarks->said, text, strlen(text)) < said)
        return;
    if (!said)
        fputs("<ul class=\"remarks\">\n", remarks->out);
    if (said < remarks->most)
        sw_html(remarks->out, "<li><b>%s:</b> %s</li>\n", label, text);
    else
        fputs("<li>More is in summary.json.</li>\n", remarks->out);
}

static void remark_on_counts(struct remarks *remarks, const char *label, json_t *counts)
{
    for (void *at = json_object_iter(counts); at; at = json_object_iter_next(counts, at)) {
        const json_t *value = json_object_iter_value(at);
        if (json_number_value(value) == 0 && !json_is_string(value))
            continue;
        char *text = sw_format("%s %s", json_object_iter_key(at),
                               json_is_string(value) ? json_string_value(value)
                                                     : sw_format_count(json_number_value(value)).text);
        for (char *letter = text; (letter = strchr(letter, '_'));)
            *letter = ' ';
        remark(remarks, label, text);
        free(text);
    }
}

static void remark_on_each(struct remarks *remarks, const char *label, const json_t *sentences)
{
    for (size_t i = 0; i < json_array_size(sentences); i++)
        remark(remarks, label, json_string_value(json_array_get(sentences, i)));
}

static void write_remarks(FILE *out, const json_t *summary, size_t most)
{
    struct remarks remarks = {.out = out, .most = most};
    remark_on_counts(&remarks, "Dropped", json_object_get(summary, "dropped"));
    remark_on_counts(&remarks, "Incidents suppressed", json_object_get(summary, "suppressed"));
    const json_t *notes = json_object_get(summary, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++) {
        const json_t *note = json_array_get(notes, i);
        remark(&remarks, strstr(text_of(note, "kind"), "-off") ? "Switched off" : "Note",
               text_of(note, "text"));
    }
    remark_on_each(&remarks, "Warning", json_object_get(summary, "warnings"));
    remark_on_each(&remarks, "Unnamed frames", json_object_get(summary, "unresolved"));
    if (remarks.said.keys.count)
        fputs("</ul>\n", out);
    sw_interner_free(&remarks.said);
}

void sw_page_write_verdict(FILE *out, const json_t *summary, const struct sw_map *numbers_shown,
                           size_t max_lines)
{
    const json_t *incidents = json_object_get(summary, "incidents");
    const json_t *process = sw_summary_main_process(json_object_get(summary, "processes"));
    const json_t *end = json_object_get(process, "end");
    bool ended_well = number_of(end, "status") == 0 && number_of(end, "signal") == 0 &&
                      strcmp(text_of(end, "how"), "unknown") != 0;
    sw_html(out, "<h1 class=\"%s\">",
            count_problems(incidents) ? "bad"
            : process && ended_well   ? "good"
                                      : "unsure");
    sw_page_write_title(out, summary);
    fputs("</h1>\n", out);
    write_run(out, summary);
    write_findings(out, incidents, numbers_shown, max_lines);
    write_remarks(out, summary, max_lines < MAX_REMARKS ? max_lines : MAX_REMARKS);
}
