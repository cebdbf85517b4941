/* The top of the page: what is wrong and where to look, how the program ended, and what was not seen. */
#include <string.h>

#include "analyzers/page/html.h"
#include "analyzers/page/parts.h"

#define FIRST_FINDINGS 8 /* the others are folded away */
#define MAX_REMARKS 16

/* An effect is not a problem of its own. */
static bool is_problem(const struct sw_page_finding *finding)
{
    return !finding->cause && !finding->notice;
}

static size_t count_problems(const struct sw_page *page)
{
    size_t problems = 0;
    SW_EACH(finding, &page->findings)
        problems += is_problem(finding);
    return problems;
}

/* The programs that have the problems, which need not be the one that the run began with. */
static void write_troubled_programs(FILE *out, const struct sw_page *page)
{
    struct sw_interner programs = {0};
    SW_EACH(finding, &page->findings)
        if (is_problem(finding))
            sw_intern_text(&programs, finding->program);
    size_t count = programs.keys.count;
    for (size_t i = 0; count <= 2 && i < count; i++)
        sw_html(out, i ? " and %s" : "%s", (const char *)programs.keys.items[i].bytes);
    if (count > 2)
        fprintf(out, "%zu programs", count);
    sw_interner_free(&programs);
}

void sw_page_write_title(FILE *out, const struct sw_page *page)
{
    size_t problems = count_problems(page);
    if (!page->program.name) {
        fputs("Nothing was recorded", out);
    } else if (problems) {
        sw_html(out, "%s problem%s in ", sw_format_count((double)problems).text, sw_plural(problems));
        write_troubled_programs(out, page);
    } else {
        sw_html(out, page->incomplete ? "No problems in what was recorded of %s" : "No problems found in %s",
                page->program.name);
    }
}

static void write_run(FILE *out, const struct sw_page *page)
{
    const struct sw_page_program *program = &page->program;
    if (!program->name)
        return;
    sw_html(out, "<p class=\"run\">%s", program->name);
    fprintf(out, " (pid %u) ", program->pid);
    sw_html(out, "<b>%s</b>. Watched for %s from <time>%s</time>: %s of CPU, and at most %s resident",
            program->end, sw_format_duration(program->watched_ns).text, program->started,
            sw_format_duration(page->cpu_ns).text, sw_format_size(page->peak_resident_bytes).text);
    if (page->recordings > 1)
        fprintf(out, ", in %zu recordings", page->recordings);
    if (page->brief_processes)
        sw_html(out, ". That leaves out %s child process%s too brief to record",
                sw_format_count((double)page->brief_processes).text, page->brief_processes == 1 ? "" : "es");
    fputs(".</p>\n", out);
}

char *sw_page_place(const struct sw_blame *blame)
{
    if (!blame->function)
        return sw_copy_text("");
    const struct sw_frame *blamed = &blame->trace->frames[blame->depth];
    /* Nobody can open an offset in a stripped file. */
    const struct sw_frame *caller =
        blamed->at->named ? NULL : sw_trace_named_caller(blame->trace, blame->depth);
    const struct sw_location *at = (caller ?: blamed)->at;
    struct sw_buffer html;
    FILE *out = sw_buffer_open(&html);
    sw_html(out, "%s <code>%s</code> ", caller ? "Look under" : "Open", at->function);
    if (at->file) {
        sw_html(out, "at %s", at->file);
        fprintf(out, ":%u", at->line);
    } else {
        sw_html(out, "in %s", at->module);
    }
    fputs(" &middot; ", out);
    return sw_buffer_close(&html);
}

static void write_finding(FILE *out, const struct sw_page_finding *finding, bool is_shown)
{
    fprintf(out, "<li><span class=\"kind\">#%u ", finding->number);
    sw_html(out, "%s</span><div>", finding->kind);
    if (is_shown)
        fprintf(out, "<a href=\"#incident-%u\">", finding->number);
    sw_html(out, "%s", finding->summary);
    fputs(is_shown ? "</a><p>" : "<p>", out);
    fputs(finding->place, out);
    sw_html(out, "%s &middot; %s", finding->status, finding->program);
    fprintf(out, " (pid %u)", finding->pid);
    if (finding->cause)
        fprintf(out, " &middot; caused by incident %u", finding->cause);
    if (finding->notice)
        sw_html(out, " &middot; %s", finding->notice);
    if (!is_shown)
        sw_html(out, " &middot; only in %s", finding->folder);
    fputs("</p></div></li>\n", out);
}

/* Lists the notices or the others: those that have a section, and the latest `max_lines`. */
static void write_findings(FILE *out, const struct sw_page *page, bool notices, const bool *is_shown,
                           size_t max_lines)
{
    size_t count = 0, seen = 0, listed = 0;
    SW_EACH(finding, &page->findings)
        count += (finding->notice != NULL) == notices;
    if (!count)
        return;
    if (notices)
        fprintf(out, "<details class=\"notices\"><summary>%zu notice%s: true, but expected</summary>", count,
                sw_plural(count));
    fputs("<ol class=\"findings\">\n", out);
    for (size_t i = 0; i < page->findings.count; i++) {
        if ((page->findings.items[i].notice != NULL) != notices ||
            (seen++ + max_lines < count && !is_shown[i]))
            continue;
        if (listed++ == FIRST_FINDINGS)
            fputs("</ol><details><summary>More incidents</summary><ol class=\"findings\">\n", out);
        write_finding(out, &page->findings.items[i], is_shown[i]);
    }
    fputs(listed > FIRST_FINDINGS ? "</ol></details>\n" : "</ol>\n", out);
    if (listed < count)
        fprintf(out, "<p class=\"aside\">%zu more incidents are in summary.json.</p>\n", count - listed);
    if (notices)
        fputs("</details>\n", out);
}

/* Many processes tend to have the same remark, which is listed once. */
static void write_remarks(FILE *out, const struct sw_page *page, size_t max_lines)
{
    if (!page->remarks.count)
        return;
    struct sw_interner listed = {0};
    fputs("<ul class=\"remarks\">\n", out);
    SW_EACH(remark, &page->remarks) {
        size_t count = listed.keys.count;
        if (sw_intern(&listed, remark->text, strlen(remark->text)) < count)
            continue;
        if (count == max_lines) {
            fputs("<li>More is in summary.json.</li>\n", out);
            break;
        }
        sw_html(out, "<li><b>%s:</b> %s</li>\n", remark->label, remark->text);
    }
    fputs("</ul>\n", out);
    sw_interner_free(&listed);
}

void sw_page_write_verdict(FILE *out, const struct sw_page *page, const bool *is_shown, size_t max_lines)
{
    sw_html(out, "<h1 class=\"%s\">",
            count_problems(page)                            ? "bad"
            : page->program.ended_well && !page->incomplete ? "good"
                                                            : "unsure");
    sw_page_write_title(out, page);
    fputs("</h1>\n", out);
    if (page->incomplete)
        sw_html(out, "<p class=\"run\"><b>This run is incomplete:</b> %s.</p>\n", page->incomplete);
    write_run(out, page);
    write_findings(out, page, false, is_shown, max_lines);
    write_findings(out, page, true, is_shown, max_lines);
    write_remarks(out, page, max_lines < MAX_REMARKS ? max_lines : MAX_REMARKS);
}
