/* Headings, and the parts that are lists: processes, threads and incidents. */
#include "injector/top/sections.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "analyzers/base/clock.h"
#include "analyzers/diagnose/status.h"
#include "injector/watched.h"

#define WIDE 120  /* columns from which a thread's stack fits beside it */
#define NARROW 70 /* and below which lesser columns are left out */
#define SUMMARY_ROWS 3
#define MIN_REMARK_WIDTH 6
#define MIN_CALLERS_WIDTH 8

void sw_draw_heading(struct sw_area area, const char *title, const char *remark)
{
    struct sw_pen pen = {area.canvas, area.top, 0, area.canvas->width};
    sw_pen_repeat(&pen, SW_STYLE_FAINT, L'─', '-', 1);
    sw_pen_write(&pen, SW_STYLE_HEADING, " %s ", title);
    if (*remark && pen.end - pen.column > MIN_REMARK_WIDTH) {
        sw_pen_repeat(&pen, SW_STYLE_FAINT, L'─', '-', 1);
        sw_pen_write(&pen, SW_STYLE_FAINT, " %s ", remark);
    }
    sw_pen_repeat(&pen, SW_STYLE_FAINT, L'─', '-', pen.end - pen.column);
}

/* The bytes of the longest beginning that fits and ends before a space; all of them if there is none. */
static size_t fitting_length(const struct sw_canvas *canvas, const char *text, int width)
{
    size_t whole = strlen(text), best = whole;
    if (sw_canvas_measure(canvas, text) <= width)
        return whole;
    SW_AUTO_FREE char *copy = sw_copy_text(text);
    for (char *space = copy + strspn(copy, " "); (space = strchr(space, ' ')); *space++ = ' ') {
        *space = '\0';
        if (best < whole && sw_canvas_measure(canvas, copy) > width)
            break;
        best = (size_t)(space - copy);
    }
    return best;
}

int sw_draw_wrapped(struct sw_pen pen, enum sw_style style, const char *text, int max_rows)
{
    int rows = 0;
    do {
        struct sw_pen line = {pen.canvas, pen.row + rows++, pen.column, pen.end};
        size_t length =
            rows < max_rows ? fitting_length(pen.canvas, text, pen.end - pen.column) : strlen(text);
        sw_pen_write(&line, style, "%.*s", (int)length, text);
        text += length + strspn(text + length, " ");
    } while (*text);
    return rows;
}

static void draw_state(struct sw_pen *pen, const struct sw_top_process *process)
{
    const struct sw_ring *header = &process->view.header;
    if (process->ended || process->stopped) {
        sw_pen_write(pen, process->ended ? SW_STYLE_FAINT : SW_STYLE_WARNING,
                     process->ended ? "ended" : "stopped");
        return;
    }
    const char *separator = "";
    for (unsigned state = SW_RULE_STATE_ONGOING; state >= SW_RULE_STATE_RISING; state--)
        for (const struct sw_ring_rule *rule = header->rules; rule < header->rules + header->rule_count;
             rule++)
            if (rule->state == state) {
                sw_pen_write(pen, sw_rule_style(rule), "%s%s %s", separator,
                             sw_ring_rule_name(&process->view, rule), sw_rule_state_text(rule));
                separator = ", ";
            }
    if (!*separator)
        sw_pen_write(pen, SW_STYLE_GOOD, header->published ? "calm" : "starting");
}

enum { PID, PROGRAM, CPU, MEMORY, THREADS, WATCHED, PROCESS_COLUMNS };

static void draw_process_columns(struct sw_pen *pen, enum sw_style style, const char *const *texts)
{
    int width = pen->canvas->width;
    sw_pen_right(pen, 7, style, texts[PID]);
    sw_pen_left(pen, width < NARROW ? 10 : width < WIDE ? 15 : 28, style, texts[PROGRAM]);
    sw_pen_right(pen, 5, style, texts[CPU]);
    sw_pen_right(pen, 8, style, texts[MEMORY]);
    if (width >= NARROW) {
        sw_pen_right(pen, 7, style, texts[THREADS]);
        sw_pen_right(pen, 11, style, texts[WATCHED]);
    }
    pen->column++;
}

static void draw_process(struct sw_pen pen, const struct sw_top_process *process)
{
    const struct sw_ring_view *view = &process->view;
    char pid[16];
    snprintf(pid, sizeof pid, "%u", view->header.pid);
    struct sw_words cpu, memory, threads = sw_format_count((double)view->latest.counters[SW_COUNTER_THREADS]),
                                 watched = sw_format_duration(sw_watched_ns(view));
    const char *texts[PROCESS_COLUMNS] = {[PID] = pid,
                                          [PROGRAM] = view->header.program,
                                          [CPU] = sw_chart_now(process, SW_CHART_CPU, &cpu),
                                          [MEMORY] = sw_chart_now(process, SW_CHART_MEMORY, &memory),
                                          [THREADS] = view->header.published ? threads.text : "-",
                                          [WATCHED] = view->header.published ? watched.text : "-"};
    draw_process_columns(&pen, process->ended ? SW_STYLE_FAINT : SW_STYLE_PLAIN, texts);
    draw_state(&pen, process);
}

void sw_draw_processes(struct sw_area area, const struct sw_top_model *model)
{
    static const char *const titles[PROCESS_COLUMNS] = {"PID",    "PROGRAM", "CPU",
                                                        "MEMORY", "THREADS", "WATCHED"};
    int count = (int)model->processes.count, chosen = (int)sw_top_chosen_index(model);
    int title_rows = area.rows > 1, shown = MIN(area.rows - title_rows, count);
    if (title_rows) {
        struct sw_pen pen = sw_pen_at(area.canvas, area.top);
        draw_process_columns(&pen, SW_STYLE_STRONG, titles);
        sw_pen_write(&pen, SW_STYLE_STRONG, "STATE");
        char position[32];
        snprintf(position, sizeof position, "%d of %d", chosen + 1, count);
        if (shown < count && pen.end - pen.column > (int)strlen(position))
            sw_pen_right(&pen, pen.end - pen.column, SW_STYLE_FAINT, position);
    }
    int first = MAX(MIN(chosen - shown / 2, count - shown), 0);
    for (int i = first; i < first + shown; i++) {
        int row = area.top + title_rows + i - first;
        draw_process(sw_pen_at(area.canvas, row), model->processes.items[i]);
        if (i == chosen && count > 1) {
            sw_pen_write(&(struct sw_pen){area.canvas, row, 0, 1}, SW_STYLE_PLAIN, ">");
            sw_canvas_restyle_row(area.canvas, row, SW_STYLE_CHOSEN);
        }
    }
}

static void draw_place(struct sw_pen *pen, const char *place)
{
    const char *callers = strstr(place, " from ");
    int length = (int)(callers ? (size_t)(callers - place) : strlen(place));
    sw_pen_write(pen, SW_STYLE_PLAIN, "%.*s", length, place);
    if (callers && pen->end - pen->column > MIN_CALLERS_WIDTH)
        sw_pen_write(pen, SW_STYLE_FAINT, "%s", callers);
}

static void draw_activity(struct sw_pen *pen, const struct sw_top_thread *thread)
{
    static const struct {
        const char *word;
        enum sw_style style;
    } activities[] = {[SW_TOP_RUNNING] = {"running", SW_STYLE_GOOD},
                      [SW_TOP_BLOCKED] = {"blocked", SW_STYLE_FAINT},
                      [SW_TOP_IN_DISK_WAIT] = {"blocked", SW_STYLE_WARNING},
                      [SW_TOP_STOPPED] = {"stopped", SW_STYLE_WARNING}};
    enum sw_style style = thread->awaits_lock ? SW_STYLE_WARNING : activities[thread->activity].style;
    sw_pen_write(pen, style, "%s ", activities[thread->activity].word);
    if (thread->call[0])
        sw_pen_write(pen, thread->awaits_lock ? SW_STYLE_WARNING : SW_STYLE_CHART, "on %s ", thread->call);
}

static void draw_thread(struct sw_pen pen, const struct sw_top_thread *thread, int name_width,
                        bool stack_below)
{
    char tid[16];
    snprintf(tid, sizeof tid, "%d", thread->tid);
    sw_pen_right(&pen, 7, SW_STYLE_FAINT, tid);
    sw_pen_left(&pen, name_width, SW_STYLE_PLAIN, thread->name);
    struct sw_words share = sw_format_percent(thread->cpu_share < 0.0005 ? 0 : thread->cpu_share);
    sw_pen_right(&pen, 4, thread->cpu_share < 0.01 ? SW_STYLE_FAINT : SW_STYLE_STRONG,
                 thread->cpu_share < 0 ? "-" : share.text);
    pen.column++;
    draw_activity(&pen, thread);
    if (stack_below) {
        pen.row++;
        pen.column = 11;
    }
    if (thread->place[0]) {
        sw_pen_write(&pen, SW_STYLE_FAINT, "in ");
        draw_place(&pen, thread->place);
    } else {
        sw_pen_write(&pen, SW_STYLE_FAINT, "(function unknown)");
    }
}

int sw_thread_rows(const struct sw_top_process *process, int width, bool with_stacks_below)
{
    int count = process->detail ? (int)process->detail->threads.count : 0;
    return 1 + count * (with_stacks_below && width < WIDE ? 2 : 1);
}

void sw_draw_threads(struct sw_area area, const struct sw_top_process *process)
{
    if (!process->detail || !process->detail->threads.count) {
        sw_draw_heading(area, "Threads", process->detail ? "unknown" : "looking");
        return;
    }
    const struct sw_top_threads *threads = &process->detail->threads;
    bool stacks_below = area.canvas->width < WIDE && area.rows >= sw_thread_rows(process, 0, true);
    int shown = MIN((int)threads->count, area.rows - 1), name_width = 0;
    char part[32] = "", remark[256];
    if (shown < (int)threads->total)
        snprintf(part, sizeof part, "the busiest %d of ", shown);
    snprintf(remark, sizeof remark, "%s%u%s%s%s", part, threads->total,
             process->ended ? ", as last seen" : "", threads->remark[0] ? "; " : "", threads->remark);
    sw_draw_heading(area, "Threads", remark);
    for (int i = 0; i < shown; i++) {
        int width = sw_canvas_measure(area.canvas, threads->items[i].name);
        name_width = MAX(name_width, MIN(width, area.canvas->width / 5));
    }
    for (int i = 0; i < shown; i++)
        draw_thread(sw_pen_at(area.canvas, area.top + 1 + i * (1 + stacks_below)), &threads->items[i],
                    name_width, stacks_below);
}

/* Returns the rows that it took. */
static int draw_incident(struct sw_pen pen, const struct sw_top_incident *incident, int kind_width,
                         bool ended, int max_rows)
{
    char clock[16] = "";
    struct tm parts;
    if (localtime_r(&(time_t){(time_t)(incident->realtime_ns / SW_SECOND_NS)}, &parts))
        strftime(clock, sizeof clock, "%H:%M:%S", &parts);
    enum sw_style style = incident->ongoing && !ended ? SW_STYLE_ALARM : SW_STYLE_STRONG;
    sw_pen_left(&pen, 8, SW_STYLE_FAINT, clock);
    sw_pen_left(&pen, kind_width, style, sw_incidents[incident->kind].name);
    if (pen.canvas->width >= WIDE)
        sw_pen_left(&pen, 13, style == SW_STYLE_ALARM ? style : SW_STYLE_FAINT,
                    incident->ongoing && ended ? sw_status_text(SW_STATUS_ONGOING, true) : incident->status);
    return sw_draw_wrapped(pen, SW_STYLE_PLAIN, incident->summary, max_rows);
}

/* Rows that are spare go to the newest summaries. Returns the rows that it took. */
static int draw_incident_list(struct sw_area area, const struct sw_top_process *process)
{
    const struct sw_top_incidents *list = &process->detail->incidents;
    int shown = MIN((int)list->count, area.rows), used = 0, kind_width = 0;
    for (int i = 0; i < shown; i++)
        kind_width = MAX(kind_width, (int)strlen(sw_incidents[list->items[i].kind].name));
    for (int i = 0; i < shown; i++)
        used += draw_incident(sw_pen_at(area.canvas, area.top + used), &list->items[i], kind_width,
                              process->ended, MIN(area.rows - used - (shown - i - 1), SUMMARY_ROWS));
    return used;
}

int sw_incident_rows(const struct sw_top_process *process, const struct sw_canvas *canvas, bool wrapped)
{
    if (!process->detail || !wrapped)
        return 1 + (process->detail ? (int)process->detail->incidents.count : 0);
    struct sw_canvas nowhere = {.width = canvas->width, .unicode = canvas->unicode};
    return 1 +
           draw_incident_list((struct sw_area){&nowhere, 0, SW_TOP_MAX_INCIDENTS * SUMMARY_ROWS}, process);
}

void sw_draw_incidents(struct sw_area area, const struct sw_top_process *process)
{
    if (!process->detail) {
        sw_draw_heading(area, "Incidents", "looking");
        return;
    }
    const struct sw_top_incidents *list = &process->detail->incidents;
    char count[64] = "none";
    if ((int)list->count >= area.rows || list->has_older)
        snprintf(count, sizeof count, "the latest %d of %u%s", MIN((int)list->count, area.rows - 1),
                 list->count, list->has_older ? " and more" : "");
    else if (list->count)
        snprintf(count, sizeof count, "%u", list->count);
    sw_draw_heading(area, "Incidents", list->remark[0] ? list->remark : count);
    draw_incident_list((struct sw_area){area.canvas, area.top + 1, area.rows - 1}, process);
}
