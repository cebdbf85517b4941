#include "analyzers/page/document.h"

#include <stdlib.h>
#include <string.h>

#include "analyzers/draw/scripts.h"
#include "analyzers/draw/svg.h"
#include "analyzers/page/html.h"

#define MAX_LINES 200
#define BYTES_A_LINE 2000 /* so that the verdict takes a small part of the room */

SW_EMBED(sw_page_html, "analyzers/page/page.html");
SW_EMBED(sw_page_css, "analyzers/page/page.css");
SW_EMBED(sw_page_timeline_css, "analyzers/page/timeline.css");
SW_EMBED(sw_page_common_js, "analyzers/page/common.js");
SW_EMBED(sw_page_timeline_js, "analyzers/page/timeline.js");
SW_EMBED(sw_page_profiles_js, "analyzers/page/profiles.js");
SW_EMBED(sw_page_js, "analyzers/page/page.js");

static const char *const drawing_styles[] = {sw_flame_css, sw_heat_map_css, sw_page_timeline_css, NULL};
static const char *const drawing_scripts[] = {sw_flame_js, sw_heat_map_js, NULL};
static const char *const page_scripts[] = {sw_page_common_js, sw_page_timeline_js, sw_page_profiles_js,
                                           sw_page_js, NULL};

struct document {
    const struct sw_reporter *reporter;
    const json_t *summary;
    size_t room, max_lines;
    bool has_style, has_script;
    struct sw_map numbers_shown;
    SW_ARRAY(const struct sw_run_incident *) incidents;
    sw_page_process_list processes;
};

static size_t length_of_all(const char *const *texts)
{
    size_t length = 0;
    for (; *texts; texts++)
        length += strlen(*texts);
    return length;
}

static void write_all(FILE *out, const char *const *texts)
{
    for (; *texts; texts++)
        fputs(*texts, out);
}

static void write_scripts(FILE *out)
{
    fputs("<script>\n", out);
    write_all(out, drawing_scripts);
    /* In a block, the page's names cannot clash with those of the drawings. */
    fputs("</script>\n<script>\n\"use strict\";\n{\n", out);
    write_all(out, page_scripts);
    fputs("}\n</script>", out);
}

static bool has_filters(const struct sw_view *view)
{
    return *view->include || *view->exclude || *view->threads || view->from_ns || view->to_ns;
}

static void write_omissions(FILE *out, const struct document *document)
{
    size_t count = json_array_size(json_object_get(document->summary, "processes"));
    if (!document->has_script)
        fputs(
            "<p class=\"aside\">max_disk leaves no room for charts. <code>selfwatch report</code> writes the "
            "whole page.</p>\n",
            out);
    else if (document->processes.count < count)
        fprintf(out,
                "<p class=\"aside\">There are charts for %zu of the %zu recordings: first those with "
                "incidents, then the busiest. summary.json has the totals of all.</p>\n",
                document->processes.count, count);
    if (has_filters(&document->reporter->view))
        fputs("<p class=\"aside\">The profiles are filtered, as the command line asked.</p>\n", out);
}

static void fill(FILE *out, const char *slot, const void *context)
{
    const struct document *document = context;
    if (strcmp(slot, "title") == 0) {
        sw_page_write_title(out, document->summary);
    } else if (strcmp(slot, "state") == 0) {
        fputs(sw_reporter_is_recording(document->reporter) ? "running" : "ended", out);
    } else if (strcmp(slot, "version") == 0) {
        fputs(SW_VERSION, out);
    } else if (strcmp(slot, "style") == 0 && document->has_style) {
        fputs(sw_page_css, out);
        if (document->has_script)
            write_all(out, drawing_styles);
    } else if (strcmp(slot, "verdict") == 0) {
        sw_page_write_verdict(out, document->summary, &document->numbers_shown, document->max_lines);
        write_omissions(out, document);
    } else if (strcmp(slot, "incidents") == 0) {
        SW_EACH(incident, &document->incidents)
            fputs((*incident)->page_part, out);
    } else if (strcmp(slot, "script") == 0 && document->has_script) {
        SW_EACH(process, &document->processes)
            fputs((*process)->page_part, out);
        write_scripts(out);
    }
}

static bool take_room(struct document *document, size_t size)
{
    if (size > document->room)
        return false;
    document->room -= size;
    return true;
}

static void take_room_for_verdict(struct document *document)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = sw_text_stream(&text, &size);
    sw_html_fill(out, sw_page_html, fill, document);
    fclose(out);
    free(text);
    if (!take_room(document, size))
        document->room = 0;
}

static int by_number(const void *left, const void *right)
{
    return SW_COMPARE((*(const struct sw_run_incident *const *)left)->shown.number,
                      (*(const struct sw_run_incident *const *)right)->shown.number);
}

static void take_room_for_incidents(struct document *document)
{
    const struct sw_reporter *reporter = document->reporter;
    for (size_t i = reporter->incidents.count; i-- > 0;) {
        const struct sw_run_incident *incident = &reporter->incidents.items[i];
        if (incident->page_part && take_room(document, strlen(incident->page_part) + BYTES_A_LINE)) {
            *SW_PUSH(&document->incidents) = incident;
            *sw_map_at(&document->numbers_shown, incident->shown.number) = 1;
        }
    }
    SW_SORT(&document->incidents, by_number);
}

void sw_page_write_document(FILE *out, const struct sw_reporter *reporter, const json_t *summary,
                            const sw_page_process_list *processes, size_t room)
{
    size_t lines = room / BYTES_A_LINE + 1;
    struct document document = {reporter, summary, room, .max_lines = lines < MAX_LINES ? lines : MAX_LINES};
    take_room_for_verdict(&document);
    document.has_style = take_room(&document, strlen(sw_page_css));
    take_room_for_incidents(&document);
    document.has_script =
        take_room(&document, length_of_all(drawing_styles) + length_of_all(drawing_scripts) +
                                 length_of_all(page_scripts));
    SW_EACH(process, processes)
        if (take_room(&document, strlen((*process)->page_part)))
            *SW_PUSH(&document.processes) = *process;
    sw_html_fill(out, sw_page_html, fill, &document);
    sw_map_free(&document.numbers_shown);
    free(document.incidents.items);
    free(document.processes.items);
}
