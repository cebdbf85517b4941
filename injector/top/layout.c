#include "injector/top/layout.h"

#include <string.h>
#include <sys/param.h>

#include "injector/top/sections.h"

#define MIN_HEIGHT_FOR_KEYS 4
#define MESSAGE_ROWS 2

/* In the order in which they appear. */
enum part { PROCESSES, CHARTS, METERS, RULES, THREADS, INCIDENTS, PART_COUNT };

static void (*const drawers[PART_COUNT])(struct sw_area, const struct sw_top_process *) = {
    [CHARTS] = sw_draw_charts,   [METERS] = sw_draw_meters,       [RULES] = sw_draw_rules,
    [THREADS] = sw_draw_threads, [INCIDENTS] = sw_draw_incidents,
};

/* Gives each part its rows, by priority, while rows are left. Returns how many are left over. */
static int share_rows(const struct sw_canvas *canvas, int height, const struct sw_top_model *model, int *rows)
{
    const struct sw_top_process *process = model->chosen;
    int width = canvas->width, processes = 1 + (int)model->processes.count;
    int threads = sw_thread_rows(process, width, false), incidents = sw_incident_rows(process, canvas, false);
    int meters = sw_meter_rows(process);
    const struct {
        enum part part;
        int rows;
        bool all_or_nothing;
    } demands[] = {
        {PROCESSES, 1, false},
        {CHARTS, 3, false},
        {INCIDENTS, MIN(incidents, 2), true},
        {THREADS, MIN(threads, 2), true},
        {CHARTS, 1 + SW_ESSENTIAL_CHARTS, false},
        {PROCESSES, 2, false},
        {RULES, 2, true},
        {METERS, MIN(meters, 2), true},
        {METERS, MIN(meters, 4), false},
        {RULES, MIN(sw_rule_rows(process, width, false), 5), false},
        {THREADS, MIN(threads, 4), false},
        {PROCESSES, MIN(processes, 4), false},
        {INCIDENTS, MIN(incidents, 4), false},
        {THREADS, MIN(threads, 9), false},
        {METERS, MIN(meters, 9), false},
        {RULES, sw_rule_rows(process, width, false), false},
        {INCIDENTS, MIN(sw_incident_rows(process, canvas, true), 7), false},
        {PROCESSES, MIN(processes, 7), false},
        {RULES, sw_rule_rows(process, width, true), true},
        {CHARTS, 1 + SW_CHART_COUNT, false},
        {THREADS, MIN(threads, 17), false},
        {CHARTS, 1 + 2 * SW_CHART_COUNT, true},
        {INCIDENTS, sw_incident_rows(process, canvas, true), false},
        {METERS, meters, false},
        {THREADS, threads, false},
        {PROCESSES, processes, false},
        {THREADS, sw_thread_rows(process, width, true), true},
    };
    for (size_t i = 0; i < SW_COUNT_OF(demands); i++) {
        int more = demands[i].rows - rows[demands[i].part];
        if (more <= 0 || (more > height && demands[i].all_or_nothing))
            continue;
        rows[demands[i].part] += MIN(more, height);
        height -= MIN(more, height);
    }
    return height;
}

static void draw_parts(struct sw_canvas *canvas, const struct sw_top_model *model, const int *rows, int gap)
{
    sw_draw_processes((struct sw_area){canvas, 0, rows[PROCESSES]}, model);
    int top = rows[PROCESSES] + gap;
    for (enum part part = CHARTS; part < PART_COUNT; part++) {
        if (rows[part])
            drawers[part]((struct sw_area){canvas, top, rows[part]}, model->chosen);
        if (rows[part] || part != METERS)
            top += rows[part] + gap;
    }
}

static void draw_overview(struct sw_canvas *canvas, const struct sw_top_model *model)
{
    int rows[PART_COUNT] = {0};
    if (!model->chosen) {
        sw_draw_wrapped(
            sw_pen_at(canvas, 0), SW_STYLE_PLAIN,
            "No process is being watched. One that you start with `selfwatch PROGRAM` appears here.",
            canvas->height);
        return;
    }
    /* A tall window has room for blank rows between the parts. */
    int joints = PART_COUNT - 1 - !sw_meter_rows(model->chosen), gaps = canvas->height >= 36 ? joints : 0;
    int spare = share_rows(canvas, canvas->height - gaps, model, rows);
    draw_parts(canvas, model, rows, gaps || spare >= joints);
}

struct sw_canvas sw_top_frame(const struct sw_top_model *model, int width, bool unicode)
{
    const struct sw_top_process *process = model->chosen;
    const int rows[PART_COUNT] = {
        [PROCESSES] = 1 + (int)model->processes.count,
        [CHARTS] = 1 + SW_CHART_COUNT,
        [METERS] = sw_meter_rows(process),
        [RULES] = sw_rule_rows(process, width, true),
        [THREADS] = sw_thread_rows(process, width, true),
        [INCIDENTS] =
            sw_incident_rows(process, &(struct sw_canvas){.width = width, .unicode = unicode}, true),
    };
    int height = 0;
    for (enum part part = 0; part < PART_COUNT; part++)
        height += rows[part] + 1;
    struct sw_canvas canvas = sw_canvas_new(width, height, unicode);
    draw_parts(&canvas, model, rows, 1);
    return canvas;
}

static void draw_keys(struct sw_pen pen, enum sw_top_page page, bool has_more)
{
    static const struct {
        const char *key, *meaning;
        bool on_overview, on_pages;
    } keys[] = {
        {"q", "quit", true, true},          {"?", "help", true, false},
        {"Esc", "back", false, true},       {"c", "capture", true, false},
        {"Enter", "reports", true, false},  {"t", "threads", true, false},
        {"r", "rules", true, false},        {"Up/Down", "process", true, false},
        {"Up/Down", "scroll", false, true},
    };
    for (size_t i = 0; i < SW_COUNT_OF(keys); i++) {
        int width = (int)(strlen(keys[i].key) + 1 + strlen(keys[i].meaning));
        if (!(page == SW_PAGE_OVERVIEW ? keys[i].on_overview : keys[i].on_pages) ||
            width > pen.end - pen.column)
            continue;
        sw_pen_write(&pen, SW_STYLE_HEADING, "%s ", keys[i].key);
        sw_pen_write(&pen, SW_STYLE_FAINT, "%s", keys[i].meaning);
        pen.column += 2;
    }
    if (has_more)
        sw_pen_right(&pen, pen.end - pen.column, SW_STYLE_STRONG, "more below");
}

/* Returns whether the page goes on below the canvas. */
static bool draw_scrolled(struct sw_canvas *canvas, const struct sw_top_model *model,
                          struct sw_top_view *view)
{
    struct sw_canvas nowhere = {.width = canvas->width, .unicode = canvas->unicode};
    int hidden = sw_top_draw_page(&nowhere, 0, view->page, model->chosen) - canvas->height;
    view->scroll = MAX(MIN(view->scroll, hidden), 0);
    sw_top_draw_page(canvas, -view->scroll, view->page, model->chosen);
    return view->scroll < hidden;
}

void sw_top_draw(struct sw_canvas *canvas, const struct sw_top_model *model, struct sw_top_view *view)
{
    struct sw_canvas body = *canvas, nowhere = {.width = canvas->width, .unicode = canvas->unicode};
    const char *message = view->message[0] ? view->message : model->warning;
    bool has_keys = canvas->height >= MIN_HEIGHT_FOR_KEYS, has_more = false;
    body.height -= has_keys;
    if (*message && body.height > 1) {
        int max_rows = has_keys ? MESSAGE_ROWS : 1;
        body.height -= sw_draw_wrapped(sw_pen_at(&nowhere, 0), SW_STYLE_PLAIN, message, max_rows);
        sw_draw_wrapped(sw_pen_at(canvas, body.height),
                        view->message[0] ? view->message_style : SW_STYLE_WARNING, message, max_rows);
    }
    if (view->page == SW_PAGE_OVERVIEW || (!model->chosen && view->page != SW_PAGE_HELP))
        draw_overview(&body, model);
    else
        has_more = draw_scrolled(&body, model, view);
    if (has_keys)
        draw_keys(sw_pen_at(canvas, canvas->height - 1), view->page, has_more);
}
