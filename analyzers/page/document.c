/* Puts index.html together. */
#include <stdlib.h>
#include <string.h>

#include "analyzers/draw/scripts.h"
#include "analyzers/draw/svg.h"
#include "analyzers/page/html.h"
#include "analyzers/page/parts.h"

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
    const struct sw_page *page;
    size_t room, max_lines;
    bool has_style, has_script;
    bool *is_shown; /* for each finding: its section fits */
    SW_ARRAY(const char *) processes;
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

static void write_omissions(FILE *out, const struct document *document)
{
    size_t count = document->page->recordings;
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
    if (document->page->is_filtered)
        fputs("<p class=\"aside\">The profiles are filtered, as the command line asked.</p>\n", out);
}

static void write_sections(FILE *out, const struct document *document, bool notices)
{
    bool is_folded = false;
    for (size_t i = 0; i < document->page->findings.count; i++) {
        const struct sw_page_finding *finding = &document->page->findings.items[i];
        if (!document->is_shown[i] || (finding->notice != NULL) != notices)
            continue;
        if (notices && !is_folded)
            fputs("<details class=\"notices\" id=\"notices\"><summary>The reports of notices</summary>\n",
                  out);
        is_folded = notices;
        fputs(finding->section, out);
    }
    if (is_folded)
        fputs("</details>\n", out);
}

static void fill(FILE *out, const char *slot, const void *context)
{
    const struct document *document = context;
    if (strcmp(slot, "title") == 0) {
        sw_page_write_title(out, document->page);
    } else if (strcmp(slot, "state") == 0) {
        fputs(document->page->is_running ? "running" : "ended", out);
    } else if (strcmp(slot, "version") == 0) {
        fputs(SW_VERSION, out);
    } else if (strcmp(slot, "style") == 0 && document->has_style) {
        fputs(sw_page_css, out);
        if (document->has_script)
            write_all(out, drawing_styles);
    } else if (strcmp(slot, "verdict") == 0) {
        sw_page_write_verdict(out, document->page, document->is_shown, document->max_lines);
        write_omissions(out, document);
    } else if (strcmp(slot, "incidents") == 0) {
        write_sections(out, document, false);
        write_sections(out, document, true);
    } else if (strcmp(slot, "script") == 0 && document->has_script) {
        SW_EACH(process, &document->processes)
            fputs(*process, out);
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
    struct sw_buffer text;
    sw_html_fill(sw_buffer_open(&text), sw_page_html, fill, document);
    free(sw_buffer_close(&text));
    if (!take_room(document, text.size))
        document->room = 0;
}

/* The latest come first. */
static void take_room_for_incidents(struct document *document, bool notices)
{
    for (size_t i = document->page->findings.count; i-- > 0;) {
        const struct sw_page_finding *finding = &document->page->findings.items[i];
        if (finding->section && (finding->notice != NULL) == notices)
            document->is_shown[i] = take_room(document, strlen(finding->section) + BYTES_A_LINE);
    }
}

void sw_page_write(FILE *out, const struct sw_page *page, size_t room)
{
    size_t lines = room / BYTES_A_LINE + 1;
    SW_AUTO_FREE bool *is_shown = sw_alloc(page->findings.count, sizeof *is_shown);
    struct document document = {page, room, lines < MAX_LINES ? lines : MAX_LINES, .is_shown = is_shown};
    take_room_for_verdict(&document);
    document.has_style = take_room(&document, strlen(sw_page_css));
    take_room_for_incidents(&document, false);
    take_room_for_incidents(&document, true);
    document.has_script =
        take_room(&document, length_of_all(drawing_styles) + length_of_all(drawing_scripts) +
                                 length_of_all(page_scripts));
    SW_EACH(process, &page->processes)
        if (take_room(&document, strlen(*process)))
            *SW_PUSH(&document.processes) = *process;
    sw_html_fill(out, sw_page_html, fill, &document);
    free(document.processes.items);
}
