/* The file holds the graph twice. The frames wide enough to see are drawn, for viewers that run no script.
 * The whole tree follows as data, from which flame.js draws each zoom and counts each search. */
#include "analyzers/report/draw/flame.h"

#include "analyzers/report/draw/flame_tree.h"
#include "analyzers/report/draw/scripts.h"
#include "analyzers/report/draw/svg.h"
#include "analyzers/report/text.h"

enum { WIDTH = 1200, MARGIN = 16, HEADER = 100, FOOTER = 40, ROW = 19, TEXT_INSET = 4, SHADES = 4 };
static const double NARROWEST = 0.5;

static const char *const origins[] = {
    [SW_FLAME_PROGRAM] = "program", [SW_FLAME_LIBRARY] = "library", [SW_FLAME_KERNEL] = "kernel",
    [SW_FLAME_JIT] = "JIT",         [SW_FLAME_OTHER] = "other",
};

static const enum sw_unit units[] = {
    [SW_FLAME_COUNT] = SW_UNIT_COUNT, [SW_FLAME_NANOSECONDS] = SW_UNIT_NS, [SW_FLAME_BYTES] = SW_UNIT_BYTES};

static const char *counted(const struct sw_flame *flame)
{
    return flame->counted ? flame->counted : "samples";
}

/* Taken from the name, so that neighbours differ and a function has one colour in every graph. */
static unsigned shade_of(const char *name)
{
    unsigned hash = 0;
    for (; *name; name++)
        hash = hash * 31 + (unsigned char)*name;
    return hash % 251 % SHADES;
}

static double to_pixels(const struct sw_flame_tree *tree, double value)
{
    return tree->nodes[0].total > 0 ? value / tree->nodes[0].total * (WIDTH - 2 * MARGIN) : 0;
}

static bool is_visible(const struct sw_flame_tree *tree, const struct sw_flame_node *node)
{
    return to_pixels(tree, node->total) >= NARROWEST;
}

static size_t height_of(const struct sw_flame_tree *tree)
{
    size_t deepest = 0;
    for (size_t i = 0; i < tree->node_count; i++)
        if (tree->nodes[i].depth > deepest && is_visible(tree, &tree->nodes[i]))
            deepest = tree->nodes[i].depth;
    return HEADER + (deepest + 1) * ROW + FOOTER;
}

static void write_legend(FILE *out, const struct sw_flame_tree *tree)
{
    bool present[SW_FLAME_OTHER + 1] = {0};
    for (size_t i = 0; i < tree->label_count; i++)
        present[tree->labels[i].origin] = true;
    int x = MARGIN;
    for (int origin = 0; origin < SW_FLAME_OTHER; origin++) {
        if (!present[origin])
            continue;
        fprintf(out,
                "<g class=\"%s shade1\"><rect x=\"%d\" y=\"67\" width=\"12\" height=\"12\" rx=\"2\"/>"
                "<text class=\"note\" x=\"%d\" y=\"77\">%s</text></g>\n",
                origins[origin], x, x + 17, origins[origin]);
        x += 84;
    }
}

static void write_frame(FILE *out, const struct sw_flame *flame, const struct sw_flame_tree *tree,
                        const struct sw_flame_node *node, size_t height)
{
    const struct sw_flame_frame *label = &tree->labels[node->label];
    double x = MARGIN + to_pixels(tree, node->start), width = to_pixels(tree, node->total);
    size_t y = height - FOOTER - (node->depth + 1) * ROW;

    fprintf(out, "<g class=\"frame %s shade%u\"><title>", origins[label->origin], shade_of(label->name));
    sw_text_write(out, label->name, SW_TEXT_XML);
    fprintf(out, " (%s", sw_format_value(node->total, units[flame->unit]).text);
    if (flame->unit == SW_FLAME_COUNT) {
        fputc(' ', out);
        sw_text_write(out, counted(flame), SW_TEXT_XML);
    }
    fprintf(out, ", %.1f%%)</title><rect x=\"%.1f\" y=\"%zu\" width=\"%.1f\" height=\"%d\" rx=\"2\"/>",
            100 * (node->total / tree->nodes[0].total), x, y, width, ROW - 1);
    double room = (width - 2 * TEXT_INSET) / SW_SVG_CHAR_WIDTH;
    if (room >= 3) {
        fprintf(out, "<text x=\"%.1f\" y=\"%zu\">", x + TEXT_INSET, y + ROW - 6);
        sw_svg_write_fitted(out, label->name, (size_t)room);
        fputs("</text>", out);
    }
    fputs("</g>\n", out);
}

/* A line for each label: its origin, its shade and its name. */
static void write_labels(FILE *out, const struct sw_flame_tree *tree)
{
    fputs("<metadata class=\"labels\">", out);
    for (size_t i = 0; i < tree->label_count; i++) {
        fprintf(out, "%s %u ", origins[tree->labels[i].origin], shade_of(tree->labels[i].name));
        sw_text_write(out, tree->labels[i].name, SW_TEXT_XML);
        fputc('\n', out);
    }
    fputs("</metadata>\n", out);
}

/* A line for each run of nodes in which one is the parent of the next: the depth of the first, then each
 * one's label, with ":VALUE" if some of the value is its own. */
static void write_nodes(FILE *out, const struct sw_flame_tree *tree)
{
    fputs("<metadata class=\"nodes\">0", out);
    for (size_t i = 0; i < tree->node_count; i++) {
        const struct sw_flame_node *node = &tree->nodes[i];
        if (i > 0 && node->depth != node[-1].depth + 1)
            fprintf(out, "\n%zu", node->depth);
        fprintf(out, " %zu", node->label);
        if (node->self > 0)
            fprintf(out, ":%.15g", node->self);
    }
    fputs("</metadata>\n", out);
}

static void write_graph(FILE *out, const struct sw_flame *flame, const struct sw_flame_tree *tree)
{
    size_t height = height_of(tree);
    sw_svg_begin(out, "sw-flame", WIDTH, height, sw_flame_css);
    sw_svg_heading(out, flame->title, flame->subtitle, WIDTH);
    write_legend(out, tree);
    if (tree->nodes[0].total <= 0) {
        fprintf(out, "<text class=\"note\" x=\"%d\" y=\"%d\">Nothing was sampled.</text>\n", MARGIN, HEADER);
        return;
    }

    fprintf(out,
            "<g class=\"frames\" data-margin=\"%d\" data-header=\"%d\" data-footer=\"%d\" data-row=\"%d\" "
            "data-inset=\"%d\" data-narrowest=\"%g\" data-glyph=\"%g\" data-unit=\"%s\" data-counted=\"",
            MARGIN, HEADER, FOOTER, ROW, TEXT_INSET, NARROWEST, SW_SVG_CHAR_WIDTH,
            sw_unit_name(units[flame->unit]));
    sw_text_write(out, counted(flame), SW_TEXT_XML);
    fputs("\">\n", out);
    for (size_t i = 0; i < tree->node_count; i++)
        if (is_visible(tree, &tree->nodes[i]))
            write_frame(out, flame, tree, &tree->nodes[i], height);
    fputs("</g>\n", out);
    write_labels(out, tree);
    write_nodes(out, tree);
    fprintf(out, "<script><![CDATA[\n%s\nflameGraph(document.documentElement);\n]]></script>\n", sw_flame_js);
}

bool sw_flame_write_svg(FILE *out, const struct sw_flame *flame)
{
    struct sw_flame_tree tree;
    bool built = sw_flame_tree_build(&tree, flame->stacks, flame->stack_count);
    if (built)
        write_graph(out, flame, &tree);
    sw_flame_tree_free(&tree);
    return built && sw_svg_end(out);
}
