/* The parts of the display that draw amounts: sparklines, and how near each rule is to tripping. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "analyzers/base/memory.h"
#include "injector/top/sections.h"
#include "injector/watched.h"

#define LEVELS 8                  /* to a row */
#define MIN_SHOWN_NS_A_SECOND 5e5 /* less would read 0.0% */
#define MAX_CHART_ROWS 2
enum { LABEL_WIDTH = 11, VALUE_WIDTH = 10, PEAK_WIDTH = 16, MIN_WIDTH_FOR_PEAKS = 60 };
enum {
    MAX_NAME_WIDTH = 24,
    STATE_WIDTH = 9,
    SHARE_WIDTH = 4,
    BAR_WIDTH = 10,
    AMOUNTS_WIDTH = 22,
    RULE_GAP = 2
};
enum {
    BRIEF_RULE_WIDTH = 1 + STATE_WIDTH + SHARE_WIDTH, /* after the name */
    FULL_RULE_WIDTH = BRIEF_RULE_WIDTH + 1 + BAR_WIDTH + 1 + AMOUNTS_WIDTH,
};

static struct sw_words chart_amount(const struct sw_top_chart *chart, double value)
{
    const struct sw_counter_info *counter = &sw_counters[chart->counter];
    if (chart->measure == SW_AS_RATE && counter->unit == SW_UNIT_NS && value < MIN_SHOWN_NS_A_SECOND)
        value = 0;
    struct sw_words amount =
        (chart->measure == SW_AS_RATE ? sw_format_rate : sw_format_value)(value, counter->unit);
    struct sw_words marked;
    snprintf(marked.text, sizeof marked.text, "%s%.40s", counter->estimate && value > 0 ? "~" : "",
             amount.text);
    return marked;
}

const char *sw_chart_now(const struct sw_top_process *process, enum sw_top_chart_id chart,
                         struct sw_words *room)
{
    const struct sw_top_point *point = sw_top_point(process, 0);
    if (!point)
        return "-";
    *room = chart_amount(&sw_top_charts[chart], point->values[chart]);
    return room->text;
}

static int plot_width(const struct sw_canvas *canvas)
{
    int peak = canvas->width >= MIN_WIDTH_FOR_PEAKS ? PEAK_WIDTH + 1 : 0;
    return MAX(canvas->width - 2 - (LABEL_WIDTH + 1) - (VALUE_WIDTH + 1) - peak, 0);
}

/* One column, from the pen's row upward. The top level stays free, to keep charts apart. */
static void draw_column(struct sw_pen pen, int rows, double share, enum sw_style style)
{
    static const char ascii[LEVELS + 1] = ".,:-=+*#";
    if (share < 0.001) {
        sw_pen_repeat(&pen, SW_STYLE_FAINT, L'▁', '_', 1);
        return;
    }
    for (int level = 1 + (int)lround(share * (rows * LEVELS - 2)); level > 0; level -= LEVELS, pen.row--) {
        struct sw_pen cell = pen;
        int part = MIN(level, LEVELS) - 1;
        sw_pen_repeat(&cell, style, L'▁' + part, ascii[part], 1);
    }
}

static void draw_chart(struct sw_pen pen, int rows, const struct sw_top_process *process,
                       enum sw_top_chart_id id)
{
    const struct sw_top_chart *chart = &sw_top_charts[id];
    const struct sw_top_point *point;
    size_t width = (size_t)plot_width(pen.canvas);
    double peak = 0;
    for (size_t age = 0; age < width && (point = sw_top_point(process, age)); age++)
        peak = MAX(peak, point->values[id]);
    struct sw_words now;
    sw_pen_left(&pen, LABEL_WIDTH, SW_STYLE_PLAIN, chart->label);
    sw_pen_right(&pen, VALUE_WIDTH, process->ended ? SW_STYLE_FAINT : SW_STYLE_STRONG,
                 sw_chart_now(process, id, &now));
    if (pen.canvas->width >= MIN_WIDTH_FOR_PEAKS && process->points) {
        pen.column++;
        sw_pen_write(&pen, SW_STYLE_FAINT, "peak %-*s ", PEAK_WIDTH - 6, chart_amount(chart, peak).text);
    }
    struct sw_pen plot = sw_pen_field(&pen, (int)width);
    /* A sparkline grows to the right until it is full. */
    size_t count = MIN(width, MIN(process->points, SW_TOP_HISTORY));
    for (size_t age = count; age--; plot.column++)
        draw_column(plot, rows, sw_top_point(process, age)->values[id] / MAX(peak, chart->min_scale),
                    process->ended ? SW_STYLE_PLAIN : SW_STYLE_CHART);
}

static void draw_title(struct sw_area area, const struct sw_top_process *process)
{
    const struct sw_ring *header = &process->view.header;
    size_t count = MIN((size_t)plot_width(area.canvas), MIN(process->points, SW_TOP_HISTORY));
    double span_ns = 0;
    if (count)
        span_ns =
            (double)sw_top_point(process, 0)->ended_ns - (double)sw_top_point(process, count - 1)->began_ns;
    const char *ending = process->ended && process->detail ? process->detail->ending : "";
    SW_AUTO_FREE char *title = sw_format("%s (pid %u)%s%s%s", header->program, header->pid,
                                         process->ended ? " ended" : "", *ending ? ": " : "", ending);
    SW_AUTO_FREE char *remark = sw_format("%s last %s; output in %s", process->ended ? "its" : "the",
                                          sw_format_duration(span_ns).text, header->output);
    sw_draw_heading(area, title, count ? remark : "");
}

void sw_draw_charts(struct sw_area area, const struct sw_top_process *process)
{
    draw_title(area, process);
    int count = MIN(area.rows - 1, SW_CHART_COUNT);
    int rows = count > 0 ? MIN((area.rows - 1) / count, MAX_CHART_ROWS) : 0;
    for (int id = 0; id < count; id++)
        draw_chart(sw_pen_at(area.canvas, area.top + (id + 1) * rows), rows, process,
                   (enum sw_top_chart_id)id);
}

enum sw_style sw_rule_style(const struct sw_ring_rule *rule)
{
    static const enum sw_style styles[] = {
        [SW_RULE_STATE_OFF] = SW_STYLE_FAINT,      [SW_RULE_STATE_CALM] = SW_STYLE_GOOD,
        [SW_RULE_STATE_RISING] = SW_STYLE_WARNING, [SW_RULE_STATE_CAPTURING] = SW_STYLE_ALARM,
        [SW_RULE_STATE_ONGOING] = SW_STYLE_ALARM,  [SW_RULE_STATE_COOLDOWN] = SW_STYLE_CHART,
    };
    return rule->notice ? SW_STYLE_CHART : styles[rule->state];
}

const char *sw_rule_state_text(const struct sw_ring_rule *rule)
{
    return rule->state == SW_RULE_STATE_ONGOING && rule->notice ? "notice" : sw_rule_state_name(rule);
}

static int name_width(const struct sw_top_process *process)
{
    return MIN(sw_rule_name_width(&process->view), MAX_NAME_WIDTH);
}

/* How far the rule has come towards tripping, which it does past 1. A threshold of 0 or less has no parts. */
static double share_reached(const struct sw_ring_rule *rule)
{
    bool below = rule->flags & SW_RULE_BELOW;
    if (rule->threshold <= 0)
        return below ? rule->value < rule->threshold : rule->value > rule->threshold;
    if (below)
        return rule->value > 0 ? rule->threshold / rule->value : INFINITY;
    return MAX(rule->value / rule->threshold, 0);
}

static void draw_rule(struct sw_pen pen, const struct sw_top_process *process,
                      const struct sw_ring_rule *rule, bool with_amounts)
{
    enum sw_style style = sw_rule_style(rule);
    bool quiet = rule->state <= SW_RULE_STATE_CALM;
    sw_pen_left(&pen, name_width(process), quiet ? SW_STYLE_PLAIN : style,
                sw_ring_rule_name(&process->view, rule));
    sw_pen_left(&pen, STATE_WIDTH, quiet ? SW_STYLE_FAINT : style,
                rule->flags & SW_RULE_UNSEEN ? "no value" : sw_rule_state_text(rule));
    if (rule->state == SW_RULE_STATE_OFF || rule->flags & SW_RULE_UNSEEN ||
        (rule->kind != SW_INCIDENT_RULE && rule->threshold <= 0))
        return;
    double share = share_reached(rule);
    char percent[16];
    if (share < 9.995)
        snprintf(percent, sizeof percent, "%.0f%%", share * 100);
    else
        snprintf(percent, sizeof percent, share < 99.5 ? "%.0fx" : ">99x", share);
    pen.column--;
    sw_pen_right(&pen, SHARE_WIDTH, share < 0.005 ? SW_STYLE_FAINT : style, percent);
    if (!with_amounts)
        return;
    int filled = (int)lround(MIN(share, 1) * BAR_WIDTH);
    sw_pen_repeat(&pen, style, L'■', '#', filled);
    sw_pen_repeat(&pen, SW_STYLE_FAINT, L'·', '.', BAR_WIDTH - filled);
    sw_pen_write(&pen, SW_STYLE_PLAIN, " %s", sw_rule_amount(rule, rule->value).text);
    sw_pen_write(&pen, SW_STYLE_FAINT, rule->flags & SW_RULE_BELOW ? ", least %s" : " of %s",
                 sw_rule_amount(rule, rule->threshold).text);
}

/* All but `manual`, which nothing trips. */
static int list_rules(const struct sw_top_process *process, const struct sw_ring_rule **rules)
{
    const struct sw_ring *header = &process->view.header;
    int count = 0;
    for (uint32_t i = 0; i < header->rule_count; i++)
        if (header->rules[i].kind != SW_INCIDENT_MANUAL)
            rules[count++] = &header->rules[i];
    return count;
}

static int rule_columns(const struct sw_top_process *process, int width, bool with_amounts)
{
    return MAX((width - 2 + RULE_GAP) /
                   (name_width(process) + (with_amounts ? FULL_RULE_WIDTH : BRIEF_RULE_WIDTH) + RULE_GAP),
               1);
}

int sw_rule_rows(const struct sw_top_process *process, int width, bool with_amounts)
{
    const struct sw_ring_rule *rules[SW_RING_MAX_RULES];
    return 1 + howmany(list_rules(process, rules), rule_columns(process, width, with_amounts));
}

static int urgency(const struct sw_ring_rule *rule)
{
    return rule->state == SW_RULE_STATE_COOLDOWN ? SW_RULE_STATE_CALM : rule->state;
}

static int most_urgent_first(const void *one, const void *other)
{
    const struct sw_ring_rule *a = *(const struct sw_ring_rule *const *)one,
                              *b = *(const struct sw_ring_rule *const *)other;
    return urgency(a) != urgency(b) ? urgency(b) - urgency(a) : SW_COMPARE(a, b);
}

void sw_draw_rules(struct sw_area area, const struct sw_top_process *process)
{
    const struct sw_ring_rule *rules[SW_RING_MAX_RULES];
    int count = list_rules(process, rules), width = area.canvas->width;
    bool with_amounts = area.rows >= sw_rule_rows(process, width, true);
    int columns = rule_columns(process, width, with_amounts),
        rows = MIN(howmany(count, columns), area.rows - 1);
    int shown = MIN(count, rows * columns), pitch = (width - 2 + RULE_GAP) / columns;
    char remark[64] = "how much of each threshold is reached";
    if (shown < count) {
        sw_sort(rules, (size_t)count, sizeof(const struct sw_ring_rule *), most_urgent_first);
        snprintf(remark, sizeof remark, "%d of %d", shown, count);
    }
    sw_draw_heading(area, "Rules", count ? remark : "not judged yet");
    for (int i = 0; i < shown; i++) {
        struct sw_pen pen = sw_pen_at(area.canvas, area.top + 1 + i % rows);
        pen.column += i / rows * pitch;
        draw_rule(sw_pen_field(&pen, pitch - RULE_GAP), process, rules[i], with_amounts);
    }
}
