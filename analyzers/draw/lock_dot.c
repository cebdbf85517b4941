#include <stdlib.h>

#include "analyzers/base/text.h"
#include "analyzers/draw/lock_layout.h"

static void write_node(FILE *out, const struct sw_lock_drawing *drawing, const struct sw_lock_node *node,
                       size_t index)
{
    const char *colour = node->in_cycle ? "firebrick" : "gray40";
    struct sw_lock_caption caption = sw_lock_caption(drawing, index);
    fprintf(out, "    n%zu [label=\"", index);
    sw_text_write(out, caption.name, SW_TEXT_QUOTED);
    fprintf(out, "\\n%s%s", caption.kind, caption.place ? "\\n" : "");
    sw_text_write(out, caption.place, SW_TEXT_QUOTED);
    fprintf(out, "\", color=%s%s];\n", colour, index < drawing->thread_count ? ", style=rounded" : "");
    sw_lock_caption_free(&caption);
    if (node->next != SW_DRAWN_NONE)
        fprintf(out, "    n%zu -> n%zu [label=\"%s\", color=%s];\n", index, node->next,
                sw_lock_relation(drawing, index), colour);
}

bool sw_lock_graph_write_dot(FILE *out, const struct sw_lock_drawing *drawing)
{
    struct sw_lock_layout layout;
    sw_lock_lay_out(&layout, drawing);
    fputs("digraph locks {\n    labelloc=t;\n    label=\"", out);
    sw_text_write(out, drawing->title, SW_TEXT_QUOTED);
    fputs("\";\n    node [shape=box];\n", out);
    for (size_t i = 0; i < layout.count; i++)
        write_node(out, drawing, &layout.nodes[i], i);
    fputs("}\n", out);
    free(layout.nodes);
    return fflush(out) == 0 && !ferror(out);
}
