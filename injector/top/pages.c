/* The pages that take the whole window, and scroll. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "agent/abi/events.h"
#include "analyzers/base/memory.h"
#include "injector/top/layout.h"
#include "injector/top/sections.h"

#define TERM_WIDTH 14
#define MAX_ROWS_A_LINE 8

/* Returns the rows that it took. */
static int draw_entry(struct sw_canvas *canvas, int row, const char *term, const char *meaning)
{
    struct sw_pen pen = sw_pen_at(canvas, row);
    sw_pen_left(&pen, TERM_WIDTH, SW_STYLE_STRONG, term);
    return sw_draw_wrapped(pen, SW_STYLE_PLAIN, meaning, MAX_ROWS_A_LINE);
}

static int draw_help(struct sw_canvas *canvas, int top)
{
    static const struct {
        const char *term, *meaning; /* a heading has no meaning */
    } entries[] = {
        {"Help: keys", NULL},
        {"Up Down j k", "Choose a process, or scroll; also PgUp, PgDn, Home and End"},
        {"c", "Capture where CPU time goes, now; again to end it early"},
        {"e", "Choose another event to capture, or a dump of the threads"},
        {"Enter i", "Read the reports of the latest incidents"},
        {"t", "List all threads"},
        {"r", "List all rules, with their values and thresholds"},
        {"m", "List all of the program's own meters"},
        {"? h", "Show this help"},
        {"Esc", "Go back to the overview"},
        {"q Ctrl-C", "Quit; the program goes on"},
        {"Reading the display", NULL},
        {"Sparklines", "A column is one interval, the newest on the right; ~ marks an estimate"},
        {"running", "The function comes from the latest CPU samples"},
        {"blocked", "The call, or the mutex and the thread that holds it; then where"},
        {"calm", "The rule is under its threshold"},
        {"rising", "It is over it, but not yet for long enough"},
        {"capturing", "Evidence is being gathered"},
        {"ongoing", "The incident is reported, and not over"},
        {"notice", "The incident is true, but expected; its report says why"},
        {"cooldown", "The rule waits before it may capture again"},
    };
    int row = top;
    for (size_t i = 0; i < SW_COUNT_OF(entries); i++) {
        if (entries[i].meaning) {
            row += draw_entry(canvas, row, entries[i].term, entries[i].meaning);
        } else {
            row += i > 0;
            sw_draw_heading((struct sw_area){canvas, row++, 1}, entries[i].term, "");
        }
    }
    return row - top;
}

const char *sw_top_event_of_key(int key)
{
    int event = key - '1';
    if (key == '0')
        return SW_THREAD_DUMP_NAME;
    return event >= 0 && event < MIN(SW_EVENT_COUNT, 9) ? sw_events[event].name : NULL;
}

static int draw_events(struct sw_canvas *canvas, int top, const struct sw_top_process *process)
{
    SW_AUTO_FREE char *title =
        sw_format("Capture in %s (pid %u)", process->view.header.program, process->view.header.pid);
    sw_draw_heading((struct sw_area){canvas, top, 1}, title, "press a digit");
    int row = top + 1;
    for (int key = '0'; key <= '9' && sw_top_event_of_key(key); key++) {
        SW_AUTO_FREE char *term = sw_format("%c  %s", key, sw_top_event_of_key(key));
        row += draw_entry(canvas, row, term, key == '0' ? "every thread's stack" : sw_events[key - '1'].help);
    }
    return row - top;
}

/* A line that is too long goes on beneath its own indentation. */
static int draw_report(struct sw_canvas *canvas, int top, const char *report)
{
    int row = top;
    char *copy = sw_copy_text(report), *rest = copy;
    for (const char *line; (line = strsep(&rest, "\n"));) {
        struct sw_pen pen = sw_pen_at(canvas, row);
        size_t indentation = strspn(line, " ");
        pen.column += MIN((int)indentation, canvas->width / 2);
        row += sw_draw_wrapped(pen, line == copy ? SW_STYLE_STRONG : SW_STYLE_PLAIN, line + indentation,
                               MAX_ROWS_A_LINE);
    }
    free(copy);
    return row - top;
}

static int draw_reports(struct sw_canvas *canvas, int top, const struct sw_top_process *process)
{
    if (!process->detail || !process->detail->incidents.count) {
        sw_draw_incidents((struct sw_area){canvas, top, 1}, process);
        return 1;
    }
    const struct sw_top_incidents *list = &process->detail->incidents;
    int row = top;
    for (unsigned i = 0; i < list->count; i++) {
        SW_AUTO_FREE char *title = sw_format("Report %u of %u", i + 1, list->count);
        sw_draw_heading((struct sw_area){canvas, row++, 1}, title, i ? "" : "the newest");
        row += draw_report(canvas, row, list->items[i].report);
    }
    return row - top;
}

int sw_top_draw_page(struct sw_canvas *canvas, int top, enum sw_top_page page,
                     const struct sw_top_process *process)
{
    struct sw_area area = {canvas, top, 0};
    switch (page) {
    case SW_PAGE_THREADS:
        area.rows = sw_thread_rows(process, canvas->width, true);
        sw_draw_threads(area, process);
        return area.rows;
    case SW_PAGE_RULES:
        area.rows = sw_rule_rows(process, canvas->width, true);
        sw_draw_rules(area, process);
        return area.rows;
    case SW_PAGE_METERS:
        area.rows = MAX(sw_meter_rows(process), 1);
        sw_draw_meters(area, process);
        return area.rows;
    case SW_PAGE_REPORTS:
        return draw_reports(canvas, top, process);
    case SW_PAGE_EVENTS:
        return draw_events(canvas, top, process);
    default:
        return draw_help(canvas, top);
    }
}
