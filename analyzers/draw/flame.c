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

/* The drawing for viewers that run no script. */
struct still {
    FILE *out;
    const struct sw_flame *flame;
    enum sw_unit unit;
    const char *counted;
    bool differential;
    const struct sw_flame_tree *tree; /* of the opening view */
    double narrowest;
    size_t rows;
};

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
static struct sw_words kind_class(const struct sw_function *frame)
{
    unsigned hash = 0;
    for (const char *name = frame->name; *name; name++)
        hash = hash * 31 + (unsigned char)*name;
    struct sw_words words;
    snprintf(words.text, sizeof words.text, "%s shade%u", sw_frame_kinds[frame->kind].css_class,
             hash % 251 % SHADES);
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

static void write_kind_legend(FILE *out, const struct sw_flame_tree *tree)
{
    enum { KEY_WIDTH = 84 };
    bool present[SW_FRAME_KIND_COUNT] = {0};
    SW_EACH(label, &tree->labels)
        present[label->kind] = true;
    int keys = 0;
    for (enum sw_frame_kind kind = 0; kind < SW_FRAME_KIND_COUNT; kind++)
        if (present[kind] && kind != SW_FRAME_KIND_OTHER)
            write_key(out, MARGIN + keys++ * KEY_WIDTH, sw_frame_kinds[kind].css_class,
                      sw_frame_kinds[kind].name);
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
    fputs(sw_format_value(value, still->unit).text, still->out);
    if (still->unit == SW_UNIT_COUNT && *still->counted) {
        fputc(' ', still->out);
        sw_text_write(still->out, still->counted, SW_TEXT_XML);
    }
    fprintf(still->out, ", %.1f%%", 100 * part(value, whole));
}

static void begin_frame(const struct still *still, const struct sw_flame_node *node)
{
    FILE *out = still->out;
    const struct sw_flame_node *root = still->tree->nodes;
    const struct sw_function *label = &still->tree->labels.items[node->label];
    bool differential = still->differential;
    double points = 100 * (part(node->total, root->total) - part(node->before, root->before));
    fprintf(out, "<g class=\"frame %s\"><title>",
            (differential ? change_class(points) : kind_class(label)).text);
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
        write_name(out, still->tree->labels.items[node->label].name, (size_t)room);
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
static void begin_still(const struct still *still, const struct sw_flame_tree *whole)
{
    FILE *out = still->out;
    const struct sw_flame *flame = still->flame;
    fprintf(out, "<g class=\"still\" data-nodes=\"%zu\" data-view=\"%s %s %s\"", whole->node_count,
            flame->inverted ? "inverted" : "", flame->by_thread ? "byThread" : "",
            still->differential ? "differential" : "");
    write_datum(out, "title", flame->title);
    write_datum(out, "subtitle", flame->subtitle);
    write_datum(out, "unit", sw_unit_name(still->unit));
    write_datum(out, "counted", still->counted);
    if (still->differential) {
        write_datum(out, "before", flame->before_label);
        write_datum(out, "after", flame->after_label);
    }
    fputs(">\n", out);
    /* The group leaves the document while empty, so it is never laid out. flame_file.js still reads it. */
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
    begin_still(still, whole);
    sw_svg_heading(out, flame->title, flame->subtitle, WIDTH);
    if (still->differential)
        write_change_legend(out);
    else
        write_kind_legend(out, still->tree);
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

bool sw_flame_write_svg(FILE *out, const struct sw_profile *before, const struct sw_profile *after,
                        const struct sw_flame *flame)
{
    bool reshaped = flame->inverted || flame->by_thread;
    struct sw_flame_tree whole = sw_flame_tree_build(before, after, &(struct sw_flame){0});
    struct sw_flame_tree view =
        reshaped ? sw_flame_tree_build(before, after, flame) : (struct sw_flame_tree){0};
    write_graph(&(struct still){.out = out,
                                .flame = flame,
                                .unit = after->unit,
                                .counted = after->counted ? after->counted : "samples",
                                .differential = before != NULL,
                                .tree = reshaped ? &view : &whole},
                &whole);
    sw_flame_tree_free(&view);
    sw_flame_tree_free(&whole);
    return sw_svg_end(out);
}

void sw_profile_write_flame(FILE *out, const struct sw_profile *profile, const char *title,
                            const char *subtitle)
{
    sw_flame_write_svg(out, NULL, profile, &(struct sw_flame){.title = title, .subtitle = subtitle});
}
