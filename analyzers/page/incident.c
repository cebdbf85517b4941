/* One incident's section. What it shows depends on what the diagnosis has, not on its kind. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzers/diagnose/render/report.h"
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
    const struct sw_diagnosis *diagnosis;
    unsigned number;
    const char *folder;
    bool with_sources;
    sw_report_lines lines;
    size_t evidence; /* the first heading. Sources and pictures go between the answer and this line. */
};

static void write_heading(FILE *out, const struct sw_diagnosis *diagnosis)
{
    SW_AUTO_FREE char *subject = sw_diagnosis_subject(diagnosis);
    SW_AUTO_FREE char *headline = sw_diagnosis_shorten(diagnosis, diagnosis->headline ?: diagnosis->summary);
    sw_html(out, "<span class=\"subject\">%s:</span> %s", subject, headline);
}

static void write_lines(FILE *out, const struct sw_report_line *line, const struct sw_report_line *end)
{
    while (line < end && !*line->text)
        line++;
    while (line < end && !*end[-1].text)
        end--;
    if (line == end)
        return;
    fputs("<pre class=\"diagnosis\" tabindex=\"0\">", out);
    for (size_t room = MAX_DIAGNOSIS; line < end; line++) {
        size_t length = strlen(line->text);
        SW_AUTO_FREE char *shown = sw_copy(line->text, length < room ? length : room);
        sw_html(out, line->is_heading && length + 1 < room ? "<b>%s</b>\n" : "%s\n", shown);
        if (length + (line + 1 < end) > room) {
            fputs("[the rest is in report.txt]", out);
            break;
        }
        room -= length + 1;
    }
    fputs("</pre>\n", out);
}

static void write_lock_graph(FILE *out, const struct sw_lock_drawing *graph)
{
    struct sw_buffer drawing;
    sw_lock_graph_write_svg(sw_buffer_open(&drawing), graph);
    SW_AUTO_FREE char *svg = sw_buffer_close(&drawing);
    if (drawing.size > MAX_DRAWING_SIZE)
        fputs("<p class=\"aside\">The lock graph is too large for this page; it is in locks.svg.</p>\n", out);
    else
        fprintf(out, "<h3>Lock graph</h3>\n<div class=\"drawing scrolls\" tabindex=\"0\">%s</div>\n", svg);
}

static void add_before(struct sw_page_stacks *stacks, const struct sw_profile *before)
{
    sw_weighted_list merged = sw_profile_folded_stacks(before);
    SW_EACH(stack, &merged) {
        struct sw_page_row row = {.time_ms = SW_PAGE_UNTIMED, .node = sw_page_node_of(stacks, stack->trace)};
        sw_page_weigh(&stacks->before, row, rint(stack->value));
    }
    free(merged.items);
}

/* Returns the names of the threads; the first stands for what no thread is known for. */
static json_t *add_rows(struct sw_page_stacks *stacks, const struct sw_profile *profile)
{
    SW_AUTO_FREE double *in_threads = sw_alloc(profile->stacks.count, sizeof *in_threads);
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
    return threads;
}

static void write_flame(FILE *out, const struct sw_diagnosis *diagnosis)
{
    const struct sw_profile *profile = &diagnosis->profile;
    if (!profile->stacks.count)
        return;
    struct sw_page_stacks stacks = {0};
    json_t *threads = add_rows(&stacks, profile);
    add_before(&stacks, &diagnosis->before.profile);
    json_t *flame = sw_page_stacks_finish(&stacks, MAX_NODES);
    if (profile->parts.count)
        json_object_set(flame, "threads", threads);
    json_decref(threads);
    sw_json_set_text(flame, "unit", sw_unit_name(profile->unit));
    if (profile->counted)
        sw_json_set_text(flame, "counted", profile->counted);
    SW_AUTO_FREE char *data = sw_html_data("flame-data", flame);
    fputs(data, out);
}

static void fill(FILE *out, const char *slot, const void *context)
{
    const struct section *section = context;
    const struct sw_diagnosis *diagnosis = section->diagnosis;
    const struct sw_report_line *lines = section->lines.items;
    if (strcmp(slot, "number") == 0)
        fprintf(out, "%u", section->number);
    else if (strcmp(slot, "label") == 0)
        sw_html(out, "<span>%s</span> <span>%s</span>", section->folder,
                sw_status_text(diagnosis->status, sw_process_ended(diagnosis->recording)));
    else if (strcmp(slot, "heading") == 0)
        write_heading(out, diagnosis);
    else if (strcmp(slot, "diagnosis") == 0)
        write_lines(out, lines, lines + section->evidence);
    else if (strcmp(slot, "evidence") == 0)
        write_lines(out, lines + section->evidence, lines + section->lines.count);
    else if (strcmp(slot, "sources") == 0 && section->with_sources)
        sw_page_write_sources(out, diagnosis);
    else if (strcmp(slot, "heap") == 0 && diagnosis->heap.count > 1)
        sw_page_write_heap_table(out, &diagnosis->heap);
    else if (strcmp(slot, "locks") == 0 && diagnosis->lock_graph.title)
        write_lock_graph(out, &diagnosis->lock_graph);
    else if (strcmp(slot, "flame") == 0)
        write_flame(out, diagnosis);
}

char *sw_page_diagnosis(const struct sw_diagnosis *diagnosis, unsigned number, const char *folder,
                        bool with_sources)
{
    struct section section = {diagnosis, number, folder, with_sources, sw_diagnosis_lines(diagnosis), 0};
    while (section.evidence < section.lines.count && !section.lines.items[section.evidence].is_heading)
        section.evidence++;
    struct sw_buffer html;
    sw_html_fill(sw_buffer_open(&html), sw_page_incident_html, fill, &section);
    sw_report_lines_free(&section.lines);
    return sw_buffer_close(&html);
}
