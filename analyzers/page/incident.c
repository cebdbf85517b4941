/* One incident's section. What it shows depends on the files of the report, not on the kind. */
#include <stdlib.h>
#include <string.h>

#include "analyzers/draw/svg.h"
#include "analyzers/page/html.h"
#include "analyzers/page/parts.h"
#include "analyzers/page/stacks.h"

#define MAX_NODES 3000
#define MAX_THREADS 16
#define ROUNDING 1e-9
#define MAX_DIAGNOSIS (48 << 10)
#define MAX_DRAWING_SIZE (128 << 10)

SW_EMBED(sw_page_incident_html, "analyzers/page/incident.html");

struct section {
    const struct sw_reported_incident *shown;
    struct sw_report *report;
    const struct sw_recording *recording;
    const struct sw_incident *incident;
    bool with_sources;
};

/* NULL if the report has no such file. */
static const char *file_text(const struct sw_report *report, const char *name)
{
    SW_EACH(file, &report->files.files)
        if (strcmp((*file)->name, name) == 0 && fflush((*file)->stream) == 0)
            return (*file)->bytes;
    return NULL;
}

/* The report's first line, which reads "TITLE in PROGRAM (pid N): what happened". */
static void write_heading(FILE *out, const char *report_text)
{
    char *line = sw_copy(report_text, strcspn(report_text, "\n"));
    char *subject_end = strstr(line, "): ");
    if (subject_end) {
        subject_end[strlen("):")] = '\0';
        sw_html(out, "<span class=\"subject\">%s</span> %s", line, subject_end + strlen("): "));
    } else {
        sw_html(out, "%s", line);
    }
    free(line);
}

/* A heading is a line with indented ones under it. */
static bool is_heading(const char *line)
{
    const char *end = strchrnul(line, '\n');
    return line < end && *line != ' ' && *end && end[1] == ' ';
}

static const char *body_of(const char *report_text)
{
    const char *end = strchrnul(report_text, '\n');
    return end + strspn(end, "\n");
}

/* The answer ends at the first heading. The source and the pictures go between it and its evidence. */
static const char *evidence_of(const char *report_text)
{
    const char *line = body_of(report_text);
    while (*line && !is_heading(line))
        line = body_of(line);
    return line;
}

static void write_text(FILE *out, const char *start, const char *end)
{
    while (end > start && end[-1] == '\n')
        end--;
    size_t length = (size_t)(end - start);
    if (!length)
        return;
    char *text = sw_copy(start, length < MAX_DIAGNOSIS ? length : MAX_DIAGNOSIS);
    fputs("<pre class=\"diagnosis\" tabindex=\"0\">", out);
    for (char *rest = text; rest;) {
        bool is_bold = is_heading(rest);
        sw_html(out, is_bold ? "<b>%s</b>\n" : "%s\n", strsep(&rest, "\n"));
    }
    if (length > MAX_DIAGNOSIS)
        fputs("[the rest is in report.txt]", out);
    fputs("</pre>\n", out);
    free(text);
}

static void write_lock_graph(FILE *out, const char *svg)
{
    if (svg && strlen(svg) > MAX_DRAWING_SIZE)
        fputs("<p class=\"aside\">The lock graph is too large for this page; it is in locks.svg.</p>\n", out);
    else if (svg)
        fprintf(out, "<h3>Lock graph</h3>\n<div class=\"drawing scrolls\" tabindex=\"0\">%s</div>\n", svg);
}

/* Folded stacks have no origins, so those are looked up by name. */
static void add_before(struct sw_page_stacks *stacks, const char *folded, const struct sw_tracer *tracer)
{
    struct sw_interner names = {0};
    struct sw_map function_of_name = {0};
    SW_EACH(function, &tracer->functions) {
        char *name = sw_text_safe((*function)->name, SW_TEXT_FOLDED);
        uint64_t *known = sw_map_at(&function_of_name, sw_intern(&names, name, strlen(name)));
        *known = *known ? *known : (*function)->index + 1;
        free(name);
    }
    char *text = sw_copy_text(folded);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        char *value = strrchr(line, ' ');
        if (!value)
            continue;
        *value++ = '\0';
        struct sw_page_row row = {.time_ms = SW_PAGE_UNTIMED};
        for (const char *name; (name = strsep(&line, ";"));) {
            uint64_t known = sw_map_get(&function_of_name, sw_intern(&names, name, strlen(name)));
            const struct sw_function *function = known ? tracer->functions.items[known - 1] : NULL;
            row.node = sw_page_node(stacks, row.node, function ? function->name : name,
                                    function ? function->origin : SW_FRAME_KIND_OTHER);
        }
        sw_page_weigh(&stacks->before, row, strtod(value, NULL));
    }
    free(text);
    sw_map_free(&function_of_name);
    sw_interner_free(&names);
}

/* Returns the names of the threads; the first stands for what no thread is known for. */
static json_t *add_rows(struct sw_page_stacks *stacks, const struct sw_profile *profile)
{
    double *in_threads = sw_alloc(profile->stacks.count, sizeof *in_threads);
    json_t *threads = json_pack("[s]", "other threads");
    for (size_t i = 0; i < profile->threads.keys.count && i < MAX_THREADS; i++)
        json_array_append_new(threads, sw_json_text(profile->threads.keys.items[i].bytes));
    SW_EACH(part, &profile->parts) {
        if (part->thread >= MAX_THREADS)
            continue;
        uint32_t node = sw_page_node_of(stacks, profile->stacks.items[part->stack].trace);
        sw_page_weigh(&stacks->rows, (struct sw_page_row){SW_PAGE_UNTIMED, node, (uint32_t)part->thread + 1},
                      part->value);
        in_threads[part->stack] += part->value;
    }
    for (size_t i = 0; i < profile->stacks.count; i++) {
        const struct sw_weighted *stack = &profile->stacks.items[i];
        struct sw_page_row row = {.time_ms = SW_PAGE_UNTIMED, .node = sw_page_node_of(stacks, stack->trace)};
        if (stack->value - in_threads[i] > stack->value * ROUNDING)
            sw_page_weigh(&stacks->rows, row, stack->value - in_threads[i]);
    }
    free(in_threads);
    return threads;
}

static void write_flame(FILE *out, const struct sw_report *report)
{
    const struct sw_profile *profile = &report->profile;
    if (!profile->stacks.count)
        return;
    struct sw_page_stacks stacks = {0};
    json_t *threads = add_rows(&stacks, profile);
    const char *before = file_text(report, "before.folded");
    if (before)
        add_before(&stacks, before, &report->tracer);
    json_t *flame = sw_page_stacks_finish(&stacks, MAX_NODES);
    if (profile->parts.count)
        json_object_set(flame, "threads", threads);
    json_decref(threads);
    sw_json_set_text(flame, "unit", sw_unit_name(profile->unit));
    if (profile->counted)
        sw_json_set_text(flame, "counted", profile->counted);
    char *data = sw_html_data("flame-data", flame);
    fputs(data, out);
    free(data);
}

static void fill(FILE *out, const char *slot, const void *context)
{
    const struct section *section = context;
    const struct sw_reported_incident *shown = section->shown;
    struct sw_report *report = section->report;
    const char *text = file_text(report, "report.txt");
    if (strcmp(slot, "number") == 0)
        fprintf(out, "%u", shown->number);
    else if (strcmp(slot, "label") == 0)
        sw_html(out, "<span>%s</span> <span>%s</span>", shown->folder, sw_status_name(shown->status));
    else if (strcmp(slot, "heading") == 0)
        write_heading(out, text);
    else if (strcmp(slot, "diagnosis") == 0)
        write_text(out, body_of(text), evidence_of(text));
    else if (strcmp(slot, "evidence") == 0)
        write_text(out, evidence_of(text), text + strlen(text));
    else if (strcmp(slot, "sources") == 0 && section->with_sources)
        sw_page_write_sources(out, report);
    else if (strcmp(slot, "heap") == 0 && file_text(report, "heap.diff"))
        sw_page_write_heap_table(out, &report->tracer, section->recording, section->incident);
    else if (strcmp(slot, "locks") == 0)
        write_lock_graph(out, file_text(report, "locks.svg"));
    else if (strcmp(slot, "flame") == 0)
        write_flame(out, report);
}

char *sw_page_incident(struct sw_report *report, const struct sw_reported_incident *shown,
                       const struct sw_recording *recording, const struct sw_incident *incident,
                       bool with_sources)
{
    char *html = NULL;
    size_t size = 0;
    FILE *out = sw_text_stream(&html, &size);
    sw_html_fill(out, sw_page_incident_html, fill,
                 &(struct section){shown, report, recording, incident, with_sources});
    fclose(out);
    return html;
}
