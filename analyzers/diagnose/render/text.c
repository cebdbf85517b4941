#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "analyzers/diagnose/render/report.h"
#include "analyzers/diagnose/render/trigger.h"

#define OUTPUT_LINES_SHOWN 15U /* at each end */

static __attribute__((format(printf, 2, 3))) struct sw_report_line *add(sw_report_lines *lines,
                                                                        const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    SW_AUTO_FREE char *raw = sw_vformat(format, arguments);
    va_end(arguments);
    struct sw_report_line *line = SW_PUSH(lines);
    line->text = sw_text_safe(raw, SW_TEXT_PLAIN);
    return line;
}

static void add_blank(sw_report_lines *lines)
{
    add(lines, "%s", "");
}

static void add_fact(sw_report_lines *lines, const char *label, const char *text)
{
    add(lines, "  %-11s %s", label, text);
}

static void add_rows(sw_report_lines *lines, const sw_row_list *rows, const char *indent)
{
    SW_EACH(row, rows)
        if (row->label)
            add_fact(lines, row->label, row->text);
        else
            add(lines, "%s%s", indent, row->text);
}

static void add_related(sw_report_lines *lines, const char *label, const sw_name_list *incidents)
{
    SW_EACH(name, incidents) {
        SW_AUTO_FREE char *text = sw_format("incident %s, on the same thread at the same time", *name);
        add_fact(lines, label, text);
    }
}

static void add_findings(sw_report_lines *lines, const struct sw_diagnosis *diagnosis)
{
    const struct sw_notice_info *notice = sw_notice_info(diagnosis->incident->head.notice);
    if (notice)
        add(lines, "  This is a notice, not a problem, because %s.", notice->reason);
    add_related(lines, "caused by", &diagnosis->caused_by);
    add_related(lines, "causes", &diagnosis->causes);
    /* The lines so far take the place of the first blank line. */
    size_t related = lines->count;
    if (diagnosis->facts.count && !related)
        add_blank(lines);
    add_rows(lines, &diagnosis->facts, "  ");
    SW_EACH(section, &diagnosis->sections) {
        if (!related || lines->count > related)
            add_blank(lines);
        if (section->heading)
            add(lines, "%s", section->heading)->is_heading = section->rows.count > 0;
        add_rows(lines, &section->rows, section->type == SW_SECTION_TABLE ? "  " : "");
    }
}

static void add_history(sw_report_lines *lines, const struct sw_diagnosis *diagnosis)
{
    const struct sw_incident *incident = diagnosis->incident;
    const struct sw_incident_head *head = &incident->head;
    SW_AUTO_FREE char *capture =
        incident->captures > 1 ? sw_format(" (capture %u)", incident->captures) : NULL;
    SW_AUTO_FREE char *end =
        diagnosis->status == SW_STATUS_ONGOING
            ? NULL
            : sw_format("%s by %s", diagnosis->status == SW_STATUS_ENDED ? "ended" : "levelled off",
                        sw_diagnosis_time(diagnosis, incident->changed_ns).text);
    add_blank(lines);
    add(lines, "Began %s; captured %s%s; %s.", sw_diagnosis_time(diagnosis, head->began_ns).text,
        sw_diagnosis_time(diagnosis, head->tripped_ns).text, capture ?: "",
        end
            ?: sw_process_ended(diagnosis->recording) ? "lasted until the process ended"
                                                      : "ongoing");
    SW_AUTO_FREE char *trigger = sw_trigger_text(diagnosis);
    if (trigger)
        add(lines, "Trigger: %s.", trigger);
    if (head->flags & SW_INCIDENT_CUT_SHORT)
        add(lines, "The program ended during the capture.");
    for (size_t i = 0; i < json_array_size(diagnosis->tracer.unresolved); i++)
        add(lines, "Unnamed frames: %s.", json_string_value(json_array_get(diagnosis->tracer.unresolved, i)));
}

static const char *next_line(const char *line)
{
    const char *end = strchrnul(line, '\n');
    return end + (*end == '\n');
}

static void add_output(sw_report_lines *lines, const char *output)
{
    size_t count = 0, number = 0;
    for (const char *line = output; *line; line = next_line(line))
        count++;
    for (const char *line = output; *line; line = next_line(line), number++)
        if (number < OUTPUT_LINES_SHOWN || count - number <= OUTPUT_LINES_SHOWN)
            add(lines, "      | %.*s", (int)strcspn(line, "\n"), line);
        else if (number == OUTPUT_LINES_SHOWN)
            add(lines, "      [more in report.json]");
}

static void add_steps(sw_report_lines *lines, const struct sw_diagnosis *diagnosis)
{
    if (!diagnosis->steps.count)
        return;
    add_blank(lines);
    add(lines, "Actions")->is_heading = true;
    SW_EACH(step, &diagnosis->steps) {
        add(lines, "  %s  %s", step->time, step->result);
        add_output(lines, step->output);
    }
}

sw_report_lines sw_diagnosis_lines(const struct sw_diagnosis *diagnosis)
{
    sw_report_lines lines = {0};
    add_findings(&lines, diagnosis);
    SW_EACH(line, &lines) {
        SW_AUTO_FREE char *full = line->text;
        line->text = sw_diagnosis_shorten(diagnosis, full);
    }
    add_history(&lines, diagnosis);
    add_steps(&lines, diagnosis);
    return lines;
}

void sw_report_lines_free(sw_report_lines *lines)
{
    SW_EACH(line, lines)
        free(line->text);
    free(lines->items);
}

void sw_diagnosis_write_text(FILE *out, const struct sw_diagnosis *diagnosis)
{
    SW_AUTO_FREE char *subject = sw_diagnosis_subject(diagnosis);
    SW_AUTO_FREE char *headline = sw_diagnosis_shorten(diagnosis, diagnosis->headline ?: diagnosis->summary);
    sw_text_line(out, "%s: %s", subject, headline);
    sw_report_lines lines = sw_diagnosis_lines(diagnosis);
    SW_EACH(line, &lines)
        fprintf(out, "%s\n", line->text);
    sw_report_lines_free(&lines);
}
