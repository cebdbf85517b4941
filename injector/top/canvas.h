/* A grid of characters for the layout to draw on. Whatever falls outside it is dropped, and whatever could
 * act on a terminal is spelled out. Context: tool. */
#pragma once
#include <stdbool.h>
#include <stdio.h>
#include <wchar.h>

enum sw_style {
    SW_STYLE_PLAIN,
    SW_STYLE_FAINT,
    SW_STYLE_STRONG,
    SW_STYLE_HEADING,
    SW_STYLE_CHOSEN,
    SW_STYLE_CHART,
    SW_STYLE_GOOD,
    SW_STYLE_WARNING,
    SW_STYLE_ALARM,
    SW_STYLE_COUNT,
};

struct sw_cell {
    wchar_t character; /* 0 in the right half of a wide one */
    enum sw_style style;
};

struct sw_canvas {
    int width, height;
    bool unicode; /* the locale is UTF-8; if not, the canvas holds only ASCII */
    struct sw_cell *cells;
};

/* Writes from left to right on one row, up to the column `end`. */
struct sw_pen {
    struct sw_canvas *canvas;
    int row, column, end;
};

struct sw_canvas sw_canvas_new(int width, int height, bool unicode);
void sw_canvas_free(struct sw_canvas *canvas);
/* Without styles, and without the blank rows at its end. */
void sw_canvas_print(const struct sw_canvas *canvas, FILE *out);

/* For the whole of a row, less a margin on each side. */
struct sw_pen sw_pen_at(struct sw_canvas *canvas, int row);
/* Hands the next `width` columns to a pen of their own, and moves past them and a gap. */
struct sw_pen sw_pen_field(struct sw_pen *pen, int width);

/* Text that does not fit ends in an ellipsis. */
void sw_pen_write(struct sw_pen *pen, enum sw_style style, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Each fills a field. */
void sw_pen_left(struct sw_pen *pen, int width, enum sw_style style, const char *text);
void sw_pen_right(struct sw_pen *pen, int width, enum sw_style style, const char *text);
/* Draws the first character if the canvas is Unicode, or else the second. */
void sw_pen_repeat(struct sw_pen *pen, enum sw_style style, wchar_t unicode, char ascii, int count);

void sw_canvas_restyle_row(struct sw_canvas *canvas, int row, enum sw_style style);

/* The columns that the text would take. */
int sw_canvas_measure(const struct sw_canvas *canvas, const char *text);
