/* The parts of top's display. Each draws on `rows` rows from `top`, the first of which is its heading, and
 * makes the most of them. Context: tool. */
#pragma once
#include "analyzers/base/text.h"
#include "injector/top/canvas.h"
#include "injector/top/model.h"

struct sw_area {
    struct sw_canvas *canvas;
    int top, rows;
};

/* A line across the area's first row, with a title and a remark, which may be empty. */
void sw_draw_heading(struct sw_area area, const char *title, const char *remark);

void sw_draw_processes(struct sw_area area, const struct sw_top_model *model);
void sw_draw_charts(struct sw_area area, const struct sw_top_process *process);
void sw_draw_meters(struct sw_area area, const struct sw_top_process *process);
void sw_draw_rules(struct sw_area area, const struct sw_top_process *process);
void sw_draw_threads(struct sw_area area, const struct sw_top_process *process);
void sw_draw_incidents(struct sw_area area, const struct sw_top_process *process);

/* How many rows, with the heading, it takes to show all of a part. */
int sw_meter_rows(const struct sw_top_process *process); /* 0 if it has none */
int sw_rule_rows(const struct sw_top_process *process, int width, bool with_amounts);
int sw_thread_rows(const struct sw_top_process *process, int width, bool with_stacks_below);
int sw_incident_rows(const struct sw_top_process *process, const struct sw_canvas *canvas, bool wrapped);

/* The latest value of a chart, or "-". */
const char *sw_chart_now(const struct sw_top_process *process, enum sw_top_chart_id chart,
                         struct sw_words *room);
enum sw_style sw_rule_style(const struct sw_ring_rule *rule);
const char *sw_rule_state_text(const struct sw_ring_rule *rule);

/* Breaks one line at spaces, to fit between the pen's column and its end, on at most `max_rows` rows.
 * Returns how many it took. */
int sw_draw_wrapped(struct sw_pen pen, enum sw_style style, const char *text, int max_rows);
