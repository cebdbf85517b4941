/* From the model to a canvas. Context: tool. */
#pragma once
#include "injector/top/canvas.h"
#include "injector/top/model.h"

enum sw_top_page {
    SW_PAGE_OVERVIEW,
    SW_PAGE_THREADS,
    SW_PAGE_RULES,
    SW_PAGE_METERS,
    SW_PAGE_REPORTS,
    SW_PAGE_EVENTS,
    SW_PAGE_HELP
};

struct sw_top_view {
    enum sw_top_page page;
    int scroll;        /* rows of the page above the window; drawing brings it within bounds */
    char message[640]; /* shown above the keys, unless it is empty */
    enum sw_style message_style;
};

void sw_top_draw(struct sw_canvas *canvas, const struct sw_top_model *model, struct sw_top_view *view);

/* The overview with nothing left out, and no keys. Free it. */
struct sw_canvas sw_top_frame(const struct sw_top_model *model, int width, bool unicode);

/* pages.c. Draws any page but the overview from row `top`, which may be negative, and returns its height. */
int sw_top_draw_page(struct sw_canvas *canvas, int top, enum sw_top_page page,
                     const struct sw_top_process *process);
/* What the events page offers under a digit, or NULL. */
const char *sw_top_event_of_key(int key);
