#include <stdlib.h>

#include "analyzers/base/text.h"
#include "analyzers/draw/lock_layout.h"
#include "analyzers/draw/svg.h"

SW_EMBED(sw_lock_css, "analyzers/draw/lock_svg.css");

enum { MARGIN = 16, HEADER = 72, MIN_WIDTH = 720, BOX_HEIGHT = 66, ROW = 112, GAP = 92, INSET = 14 };
enum { MIN_ROOM = 18, MAX_ROOM = 48 };

struct canvas {
    FILE *out;
    const struct sw_lock_drawing *drawing;
    struct sw_lock_layout layout;
    size_t room; /* characters in a line of a box */
    long box_width;
};

static struct sw_lock_caption caption_of(const struct canvas *canvas, size_t index)
{
    size_t hidden = canvas->layout.nodes[index].stands_for;
    if (!hidden)
        return sw_lock_caption(canvas->drawing, index);
    const char *what = index < canvas->drawing->thread_count ? "threads" : "locks";
    return (struct sw_lock_caption){
        .name = sw_format("%s more %s", sw_format_count((double)hidden + 1).text, what),
        .kind = sw_format("see locks.dot")};
}

static size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

static void size_boxes(struct canvas *canvas)
{
    size_t room = MIN_ROOM;
    for (size_t i = 0; i < canvas->layout.count; i++) {
        if (canvas->layout.nodes[i].hidden)
            continue;
        struct sw_lock_caption caption = caption_of(canvas, i);
        room = larger(room, larger(sw_svg_text_length(caption.name), sw_svg_text_length(caption.place)));
        sw_lock_caption_free(&caption);
    }
    canvas->room = room < MAX_ROOM ? room : MAX_ROOM;
    canvas->box_width = (long)((double)canvas->room * SW_SVG_CHAR_WIDTH) + 2 * INSET;
}

static long left_of(const struct canvas *canvas, long column)
{
    return MARGIN + (column - canvas->layout.first_column) * (canvas->box_width + GAP);
}

static long top_of(size_t row)
{
    return HEADER + (long)row * ROW;
}

static void write_line(const struct canvas *canvas, const char *class_name, long x, long y, const char *text)
{
    fprintf(canvas->out, "<text class=\"%s\" x=\"%ld\" y=\"%ld\">", class_name, x + INSET, y);
    sw_svg_write_fitted(canvas->out, text, canvas->room);
    fputs("</text>", canvas->out);
}

static void write_box(const struct canvas *canvas, size_t index)
{
    FILE *out = canvas->out;
    const struct sw_lock_node *node = &canvas->layout.nodes[index];
    bool is_thread = index < canvas->drawing->thread_count;
    long x = left_of(canvas, node->column), y = top_of(node->row);
    struct sw_lock_caption caption = caption_of(canvas, index);

    fprintf(out, "<g class=\"%s%s\"><title>", is_thread ? "thread" : "lock", node->in_cycle ? " cycle" : "");
    sw_text_write(out, caption.name, SW_TEXT_XML);
    fputc('\n', out);
    sw_text_write(out, caption.place, SW_TEXT_XML);
    fprintf(out, "</title><rect x=\"%ld\" y=\"%ld\" width=\"%ld\" height=\"%d\" rx=\"%d\"/>", x, y,
            canvas->box_width, BOX_HEIGHT, is_thread ? 16 : 2);
    write_line(canvas, "kind", x, y + 19, caption.kind);
    write_line(canvas, "name", x, y + 37, caption.name);
    write_line(canvas, "place", x, y + 55, caption.place);
    fputs("</g>\n", out);
    sw_lock_caption_free(&caption);
}

struct point {
    long x, y;
};

/* Each of the next two functions finishes the path's data and returns where its label is centred. */
static struct point trace_along_column(const struct canvas *canvas, const struct sw_lock_node *from,
                                       const struct sw_lock_node *to)
{
    bool down = to->row > from->row;
    long x = left_of(canvas, from->column) + canvas->box_width / 2;
    long start = top_of(from->row) + (down ? BOX_HEIGHT : 0), end = top_of(to->row) + (down ? 0 : BOX_HEIGHT);
    fprintf(canvas->out, "M%ld %ldV%ld", x, start, end);
    return (struct point){x + 40, (start + end) / 2 + 4};
}

static struct point trace_across(const struct canvas *canvas, const struct sw_lock_node *from,
                                 const struct sw_lock_node *to)
{
    long direction = to->column > from->column ? 1 : -1;
    long start = left_of(canvas, from->column) + (direction > 0 ? canvas->box_width : 0);
    /* A thread that waits for a lock of its own has arrows both ways in one gap. */
    bool mutual = to->next != SW_DRAWN_NONE && &canvas->layout.nodes[to->next] == from;
    long middle = BOX_HEIGHT / 2 - (mutual ? 14 * direction : 0);
    long y = top_of(from->row) + middle;
    fprintf(canvas->out, "M%ld %ldh%ldV%ldH%ld", start, y, direction * (GAP - 20), top_of(to->row) + middle,
            start + direction * GAP);
    return (struct point){start + direction * (GAP / 2 - 8), y - 7};
}

static void write_arrow(const struct canvas *canvas, size_t index)
{
    const struct sw_lock_node *from = &canvas->layout.nodes[index], *to = &canvas->layout.nodes[from->next];
    fprintf(canvas->out, "<g class=\"arrow%s\"><path marker-end=\"url(#sw-%s-head)\" d=\"",
            from->in_cycle ? " cycle" : "", from->in_cycle ? "cycle" : "plain");
    struct point label =
        from->column == to->column ? trace_along_column(canvas, from, to) : trace_across(canvas, from, to);
    fprintf(canvas->out, "\"/><text class=\"note\" x=\"%ld\" y=\"%ld\">%s</text></g>\n", label.x, label.y,
            sw_lock_relation(canvas->drawing, index));
}

static void write_arrowhead(FILE *out, const char *kind)
{
    fprintf(
        out,
        "<marker id=\"sw-%s-head\" class=\"%s\" markerUnits=\"userSpaceOnUse\" markerWidth=\"12\" "
        "markerHeight=\"10\" refX=\"10\" refY=\"5\" orient=\"auto\"><path d=\"M0 0L12 5L0 10z\"/></marker>\n",
        kind, kind);
}

bool sw_lock_graph_write_svg(FILE *out, const struct sw_lock_drawing *drawing)
{
    struct canvas canvas = {.out = out, .drawing = drawing};
    sw_lock_lay_out(&canvas.layout, drawing);
    size_boxes(&canvas);
    const struct sw_lock_layout *layout = &canvas.layout;
    size_t width =
        larger(MIN_WIDTH, (size_t)(left_of(&canvas, layout->last_column) + canvas.box_width + MARGIN));
    size_t height = (size_t)top_of(larger(layout->rows, 1)) - (ROW - BOX_HEIGHT) + MARGIN;

    sw_svg_begin(out, "sw-locks", width, height, sw_lock_css);
    sw_svg_heading(out, drawing->title,
                   layout->cycles ? "Red arrows close a cycle: none of its threads can go on." : NULL, width);
    write_arrowhead(out, "plain");
    write_arrowhead(out, "cycle");
    for (size_t i = 0; i < layout->count; i++) {
        if (layout->nodes[i].hidden)
            continue;
        write_box(&canvas, i);
        if (layout->nodes[i].next != SW_DRAWN_NONE)
            write_arrow(&canvas, i);
    }
    free(canvas.layout.nodes);
    return sw_svg_end(out);
}
