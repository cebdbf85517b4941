/* The file holds the graph twice. The frames wide enough to see are drawn, for viewers that run no script.
 * The whole tree follows as data, from which the script draws each view and zoom, and counts each search. */
#include "analyzers/draw/flame.h"

#include <math.h>
#include <string.h>

#include "analyzers/base/text.h"
#include "analyzers/draw/flame_data.h"
#include "analyzers/draw/scripts.h"
#include "analyzers/draw/svg.h"

/* flame_paint.js and flame_view.js have the same rows, shades and steps. */
enum { WIDTH = 1200, MARGIN = 16, HEADER = 100, FOOTER = 24, ROW = 19, TEXT_INSET = 4, SHADES = 4 };
enum { MAX_BOXES = 5000 }; /* few, since a browser parses them all before the script replaces them */
static const double NARROWEST = 0.5;
static const double change_steps[] = {0.25, 1, 5, 20}; /* in percentage points */

static const char *const origin_classes[] = {
    [SW_FRAME_KIND_PROGRAM] = "from-program", [SW_FRAME_KIND_LIBRARY] = "from-library",
    [SW_FRAME_KIND_KERNEL] = "from-kernel",   [SW_FRAME_KIND_JIT] = "from-jit",
    [SW_FRAME_KIND_OTHER] = "from-other",
};

static const enum sw_unit units[] = {
    [SW_FLAME_COUNT] = SW_UNIT_COUNT, [SW_FLAME_NANOSECONDS] = SW_UNIT_NS, [SW_FLAME_BYTES] = SW_UNIT_BYTES};

struct still {
    FILE *out;
    const struct sw_flame *flame;
    const struct sw_flame_tree *tree; /* of the opening view */
    double narrowest;
    size_t rows;
};

enum sw_flame_unit sw_flame_unit_of(enum sw_unit unit)
{
    return unit == SW_UNIT_NS      ? SW_FLAME_NANOSECONDS
           : unit == SW_UNIT_BYTES ? SW_FLAME_BYTES
                                   : SW_FLAME_COUNT;
}

static const char *counted(const struct sw_flame *flame)
{
    return flame->counted ? flame->counted : "samples";
}

static double part(double some, double all)
{
    return all > 0 ? some / all : 0;
}

static double to_pixels(const struct still *still, double value)
{
    return part(value, still->tree->nodes[0].total) * (WIDTH - 2 * MARGIN);
}

/* Finds the rows that are needed, after leaving out enough of the narrowest frames to keep a viewer quick. */
static void measure(struct still *still)
{
    for (int doublings = 0;; doublings++) {
        still->narrowest = ldexp(NARROWEST, doublings);
        size_t boxes = 0;
        still->rows = 0;
        for (size_t i = 0; i < still->tree->node_count; i++) {
            const struct sw_flame_node *node = &still->tree->nodes[i];
            if (to_pixels(still, node->total) < still->narrowest)
                continue;
            boxes++;
            still->rows = node->depth >= still->rows ? node->depth + 1 : still->rows;
        }
        if (boxes <= MAX_BOXES || 4 * still->narrowest > WIDTH)
            return;
    }
}

/* The shade comes from the name, so that neighbours differ and a function has one colour in every graph. */
static struct sw_words origin_class(const struct sw_flame_frame *frame)
{
    unsigned hash = 0;
    for (const char *name = frame->name; *name; name++)
        hash = hash * 31 + (unsigned char)*name;
    struct sw_words words;
    snprintf(words.text, sizeof words.text, "%s shade%u", origin_classes[frame->origin], hash % 251 % SHADES);
    return words;
}

static struct sw_words change_class(double points)
{
    size_t step = 0;
    while (step < SW_COUNT_OF(change_steps) && fabs(points) >= change_steps[step])
        step++;
    struct sw_words words = {"steady"};
    if (step)
        snprintf(words.text, sizeof words.text, "%s%zu", points > 0 ? "grew" : "shrank", step);
    return words;
}

static void write_key(FILE *out, int x, const char *class_name, const char *text)
{
    fprintf(out,
            "<g class=\"%s shade1\"><rect x=\"%d\" y=\"67\" width=\"12\" height=\"12\" rx=\"2\"/>"
            "<text class=\"note\" x=\"%d\" y=\"77\">%s</text></g>\n",
            class_name, x, x + 17, text);
}

static void write_origin_legend(FILE *out, const struct sw_flame_tree *tree)
{
    enum { KEY_WIDTH = 84 };
    bool present[SW_FRAME_KIND_OTHER + 1] = {0};
    for (size_t i = 0; i < tree->label_count; i++)
        present[tree->labels[i].origin] = true;
    int keys = 0;
    for (enum sw_frame_kind origin = 0; origin < SW_FRAME_KIND_OTHER; origin++)
        if (present[origin])
            write_key(out, MARGIN + keys++ * KEY_WIDTH, origin_classes[origin], sw_flame_origin_name(origin));
}

static void write_change_legend(FILE *out)
{
    enum { STEPS = SW_COUNT_OF(change_steps), LEAD_WIDTH = 180, KEY_WIDTH = 62 };
    fprintf(out, "<text class=\"note\" x=\"%d\" y=\"77\">Change of share, in points:</text>\n", MARGIN);
    for (int step = -STEPS; step <= STEPS; step++) {
        double points = step < 0 ? -change_steps[-step - 1] : step > 0 ? change_steps[step - 1] : 0;
        char text[16];
        snprintf(text, sizeof text, "%s%g", step > 0 ? "+" : "", points);
        write_key(out, MARGIN + LEAD_WIDTH + (step + STEPS) * KEY_WIDTH, change_class(points).text, text);
    }
}

static void write_amount(const struct still *still, double value, double whole)
{
    fputs(sw_format_value(value, units[still->flame->unit]).text, still->out);
    if (still->flame->unit == SW_FLAME_COUNT && *counted(still->flame)) {
        fputc(' ', still->out);
        sw_text_write(still->out, counted(still->flame), SW_TEXT_XML);
    }
    fprintf(still->out, ", %.1f%%", 100 * part(value, whole));
}

static void begin_frame(const struct still *still, const struct sw_flame_node *node)
{
    FILE *out = still->out;
    const struct sw_flame_node *root = still->tree->nodes;
    const struct sw_flame_frame *label = &still->tree->labels[node->label];
    bool differential = still->flame->differential;
    double points = 100 * (part(node->total, root->total) - part(node->before, root->before));
    fprintf(out, "<g class=\"frame %s\"><title>",
            (differential ? change_class(points) : origin_class(label)).text);
    sw_text_write(out, label->name, SW_TEXT_XML);
    fputs(" (", out);
    if (differential) {
        fputs("before ", out);
        write_amount(still, node->before, root->before);
        fputs("; after ", out);
    }
    write_amount(still, node->total, root->total);
    if (differential)
        fprintf(out, "; change %+.1f points", fabs(points) < 0.05 ? 0 : points);
    fputs(")</title>", out);
}

/* Leaves out the leading namespaces of a name that is too long, since its end tells more. */
static void write_name(FILE *out, const char *name, size_t room)
{
    const char *rest = name;
    const char *end = name + strlen(name);
    int depth = 0;
    for (const char *at = name; *at && (size_t)(end - rest) + (rest != name) > room; at++) {
        depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
        if (depth == 0 && at[0] == ':' && at[1] == ':' && at[2])
            rest = at + 2;
    }
    if (rest != name && strlen(rest) < room)
        fputs("\u2026", out);
    sw_svg_write_fitted(out, rest, room);
}

static void write_frame(const struct still *still, const struct sw_flame_node *node)
{
    FILE *out = still->out;
    double x = MARGIN + to_pixels(still, node->start), width = to_pixels(still, node->total);
    size_t y = HEADER + (still->flame->inverted ? node->depth : still->rows - 1 - node->depth) * ROW;
    begin_frame(still, node);
    fprintf(out, "<rect x=\"%.1f\" y=\"%zu\" width=\"%.1f\" height=\"%d\" rx=\"2\"/>", x, y, width, ROW - 1);
    double room = (width - 2 * TEXT_INSET) / SW_SVG_CHAR_WIDTH;
    if (room >= 3) {
        fprintf(out, "<text x=\"%.1f\" y=\"%zu\">", x + TEXT_INSET, y + ROW - 6);
        write_name(out, still->tree->labels[node->label].name, (size_t)room);
        fputs("</text>", out);
    }
    fputs("</g>\n", out);
}

static void write_datum(FILE *out, const char *key, const char *untrusted)
{
    fprintf(out, " data-%s=\"", key);
    sw_text_write(out, untrusted, SW_TEXT_XML);
    fputc('"', out);
}

/* Opens the still drawing's group, whose attributes tell the script what the tables do not. */
static void begin_still(FILE *out, const struct sw_flame *flame, const struct sw_flame_tree *whole)
{
    fprintf(out, "<g class=\"still\" data-nodes=\"%zu\" data-view=\"%s %s %s\"", whole->node_count,
            flame->inverted ? "inverted" : "", flame->by_thread ? "byThread" : "",
            flame->differential ? "differential" : "");
    write_datum(out, "title", flame->title);
    write_datum(out, "subtitle", flame->subtitle);
    write_datum(out, "unit", sw_unit_name(units[flame->unit]));
    write_datum(out, "counted", counted(flame));
    if (flame->differential || whole->nodes[0].before > 0) {
        write_datum(out, "before", flame->before_label);
        write_datum(out, "after", flame->after_label);
    }
    fputs(">\n", out);
    /* Taken out of the document while still empty, it is never laid out. flame_file.js reads it from there.
     */
    if (whole->row_count)
        fputs("<script>const flameStill = document.querySelector('.still'); flameStill.remove();</script>\n",
              out);
}

static void write_graph(struct still *still, const struct sw_flame_tree *whole)
{
    FILE *out = still->out;
    const struct sw_flame *flame = still->flame;
    measure(still);
    sw_svg_begin(out, "sw-flame", WIDTH, HEADER + still->rows * ROW + FOOTER, sw_flame_file_css);
    begin_still(out, flame, whole);
    sw_svg_heading(out, flame->title, flame->subtitle, WIDTH);
    if (flame->differential)
        write_change_legend(out);
    else
        write_origin_legend(out, still->tree);
    if (!still->rows)
        fprintf(out, "<text class=\"note\" x=\"%d\" y=\"%d\">Nothing was sampled%s.</text>\n", MARGIN, HEADER,
                whole->row_count ? " in the new profile" : "");
    for (size_t i = 0; i < still->tree->node_count; i++)
        if (to_pixels(still, still->tree->nodes[i].total) >= still->narrowest)
            write_frame(still, &still->tree->nodes[i]);
    fputs("</g>\n", out);
    if (whole->row_count) {
        sw_flame_write_tables(out, whole);
        fprintf(out, "<script><![CDATA[\n%s%s]]></script>\n", sw_flame_js, sw_flame_file_js);
    }
}

bool sw_flame_write_svg(FILE *out, const struct sw_flame *flame)
{
    struct sw_flame_tree whole, view = {0};
    bool reshaped = flame->inverted || flame->by_thread;
    bool built = sw_flame_tree_build(&whole, flame->stacks, flame->stack_count) &&
                 (!reshaped || sw_flame_tree_build_view(&view, flame));
    if (built)
        write_graph(&(struct still){.out = out, .flame = flame, .tree = reshaped ? &view : &whole}, &whole);
    sw_flame_tree_free(&view);
    sw_flame_tree_free(&whole);
    return built && sw_svg_end(out);
}
