#include "injector/top/canvas.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "analyzers/base/text.h"

#define MAX_TEXT_LENGTH 2048

typedef SW_ARRAY(wchar_t) cell_list;

struct sw_canvas sw_canvas_new(int width, int height, bool unicode)
{
    struct sw_canvas canvas = {MAX(width, 0), MAX(height, 0), unicode, NULL};
    size_t count = (size_t)canvas.width * (size_t)canvas.height;
    canvas.cells = sw_alloc(count + 1, sizeof *canvas.cells);
    for (size_t i = 0; i < count; i++)
        canvas.cells[i].character = ' ';
    return canvas;
}

void sw_canvas_free(struct sw_canvas *canvas)
{
    free(canvas->cells);
}

static struct sw_cell *row_of(const struct sw_canvas *canvas, int row)
{
    return canvas->cells + (size_t)row * (size_t)canvas->width;
}

static int used_width(const struct sw_canvas *canvas, int row)
{
    int width = canvas->width;
    while (width && row_of(canvas, row)[width - 1].character == ' ')
        width--;
    return width;
}

void sw_canvas_print(const struct sw_canvas *canvas, FILE *out)
{
    int height = canvas->height;
    while (height && !used_width(canvas, height - 1))
        height--;
    for (int row = 0; row < height; row++) {
        const struct sw_cell *cells = row_of(canvas, row);
        for (int column = 0, width = used_width(canvas, row); column < width; column++)
            if (cells[column].character)
                fprintf(out, "%lc", (wint_t)cells[column].character);
        fputc('\n', out);
    }
}

struct sw_pen sw_pen_at(struct sw_canvas *canvas, int row)
{
    return (struct sw_pen){canvas, row, 1, canvas->width - 1};
}

struct sw_pen sw_pen_field(struct sw_pen *pen, int width)
{
    struct sw_pen field = {pen->canvas, pen->row, pen->column, MIN(pen->column + width, pen->end)};
    pen->column += width + 1;
    return field;
}

static void put(struct sw_pen *pen, enum sw_style style, wchar_t character)
{
    const struct sw_canvas *canvas = pen->canvas;
    if (pen->row >= 0 && pen->row < canvas->height && pen->column >= 0 &&
        pen->column < MIN(pen->end, canvas->width))
        row_of(canvas, pen->row)[pen->column] = (struct sw_cell){character, style};
    pen->column++;
}

void sw_pen_repeat(struct sw_pen *pen, enum sw_style style, wchar_t unicode, char ascii, int count)
{
    while (count-- > 0)
        put(pen, style, pen->canvas->unicode ? unicode : (wchar_t)btowc(ascii));
}

/* Returns how many bytes it took. What the terminal cannot show in one or two cells is spelled out. */
static size_t add_character(cell_list *cells, const char *text, bool unicode)
{
    wchar_t character = (wchar_t)btowc(*text & 0x7f);
    size_t length = 1;
    int width = *text & 0x80 ? 0 : 1;
    if (!width && unicode) {
        length = mbrtowc(&character, text, strnlen(text, MB_CUR_MAX), &(mbstate_t){0});
        width = length <= MB_CUR_MAX ? wcwidth(character) : 0;
    }
    if (width > 0) {
        *SW_PUSH(cells) = character;
        if (width > 1)
            *SW_PUSH(cells) = 0;
        return length;
    }
    char spelled[8];
    snprintf(spelled, sizeof spelled, "\\x%02x", (unsigned char)*text);
    for (const char *at = spelled; *at; at++)
        *SW_PUSH(cells) = (wchar_t)btowc(*at);
    return 1;
}

static cell_list cells_of(const char *untrusted, bool unicode)
{
    cell_list cells = {0};
    SW_AUTO_FREE char *safe = sw_text_safe(untrusted, SW_TEXT_PLAIN);
    for (const char *at = safe; *at;)
        at += add_character(&cells, at, unicode);
    return cells;
}

int sw_canvas_measure(const struct sw_canvas *canvas, const char *text)
{
    cell_list cells = cells_of(text, canvas->unicode);
    free(cells.items);
    return (int)cells.count;
}

void sw_pen_write(struct sw_pen *pen, enum sw_style style, const char *format, ...)
{
    int room = pen->end - pen->column;
    if (room <= 0 || pen->row < 0 || pen->row >= pen->canvas->height)
        return;
    char text[MAX_TEXT_LENGTH];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    cell_list cells = cells_of(text, pen->canvas->unicode);
    bool fits = (int)cells.count <= room;
    int shown = fits ? (int)cells.count : room - 1;
    if (!fits && shown && !cells.items[shown])
        shown--;
    for (int i = 0; i < shown; i++)
        put(pen, style, cells.items[i]);
    if (!fits) {
        sw_pen_repeat(pen, style, L'…', '~', 1);
        pen->column = pen->end;
    }
    free(cells.items);
}

void sw_pen_left(struct sw_pen *pen, int width, enum sw_style style, const char *text)
{
    struct sw_pen field = sw_pen_field(pen, width);
    sw_pen_write(&field, style, "%s", text);
}

void sw_pen_right(struct sw_pen *pen, int width, enum sw_style style, const char *text)
{
    struct sw_pen field = sw_pen_field(pen, width);
    int spare = width - sw_canvas_measure(pen->canvas, text);
    field.column += MAX(spare, 0);
    sw_pen_write(&field, style, "%s", text);
}

void sw_canvas_restyle_row(struct sw_canvas *canvas, int row, enum sw_style style)
{
    for (int column = 0; row >= 0 && row < canvas->height && column < canvas->width; column++)
        row_of(canvas, row)[column].style = style;
}
