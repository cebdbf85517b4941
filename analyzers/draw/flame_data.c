#include "analyzers/draw/flame_data.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzers/base/map.h"
#include "analyzers/base/text.h"

/* A table is split over several elements, because libxml2 refuses a text of more than 10 MB. */
enum { ITEMS_IN_ELEMENT = 10000 };
static const double LARGEST = 1e308; /* a sum may overflow, and JSON has no infinity */

static void begin_item(FILE *out, const char *table, size_t index)
{
    if (index % ITEMS_IN_ELEMENT == 0)
        fprintf(out, "%s<metadata class=\"%s\">", index ? "</metadata>\n" : "", table);
}

static void end_table(FILE *out, size_t count)
{
    if (count)
        fputs("</metadata>\n", out);
}

/* A line for each label: its kind and its name. */
static void write_labels(FILE *out, const struct sw_flame_tree *tree)
{
    for (size_t i = 0; i < tree->labels.count; i++) {
        begin_item(out, "labels", i);
        fprintf(out, "%s ", sw_frame_kinds[tree->labels.items[i].kind].name);
        sw_text_write(out, tree->labels.items[i].name, SW_TEXT_XML);
        fputc('\n', out);
    }
    end_table(out, tree->labels.count);
}

/* The first labels that were seen right above one label. */
struct callees {
    SW_ARRAY(size_t) labels;
};

/* Writes the `a`s that were held back as one capital: `A` for one of them, `B` for two, and so on. */
static void write_held(FILE *out, int *held)
{
    if (*held)
        fputc_unlocked('A' + *held - 1, out);
    *held = 0;
}

/* A function has few callees, so most nodes take one letter: `a` for the first callee of the parent's label
 * that was written as a number, `b` for the second, and so on. Most are `a`s, which are held back. */
static void write_callee(FILE *out, struct callees *known, size_t label, int *held)
{
    if (known->labels.count && known->labels.items[0] == label) {
        if (++*held > 'Z' - 'A')
            write_held(out, held);
        return;
    }
    write_held(out, held);
    for (size_t i = 1; i < known->labels.count; i++) {
        if (known->labels.items[i] == label) {
            fputc_unlocked('a' + (int)i, out);
            return;
        }
    }
    if (known->labels.count <= 'z' - 'a')
        *SW_PUSH(&known->labels) = label;
    fprintf(out, "%zu ", label);
}

/* A line for each run of nodes in which one is the parent of the next: how many nodes before the first its
 * parent is, then each one's label. The root is left out. */
static void write_nodes(FILE *out, const struct sw_flame_tree *tree)
{
    size_t *path = sw_alloc(tree->node_count, sizeof *path);
    struct callees *callees = sw_alloc(tree->labels.count, sizeof *callees);
    int held = 0;
    for (size_t i = 1; i < tree->node_count; i++) {
        const struct sw_flame_node *node = &tree->nodes[i];
        bool starts_run = i == 1 || node->depth != node[-1].depth + 1;
        bool ends_run = i + 1 == tree->node_count || node[1].depth != node->depth + 1;
        path[node->depth] = i;
        begin_item(out, "nodes", i - 1);
        size_t parent = path[node->depth - 1];
        if (starts_run)
            fprintf(out, "%zu ", i - parent);
        write_callee(out, &callees[tree->nodes[parent].label], node->label, &held);
        if (ends_run) {
            write_held(out, &held);
            fputc('\n', out);
        }
    }
    end_table(out, tree->node_count - 1);
    for (size_t i = 0; i < tree->labels.count; i++)
        free(callees[i].labels.items);
    free(callees);
    free(path);
}

/* Four numbers of JSON for each row, each with a comma after it: its node less that of the row before, its
 * value, its value before, and its thread, counted from 1, or 0. Then a line for each thread. */
static void write_rows(FILE *out, const struct sw_flame_tree *tree)
{
    struct sw_interner threads = {0};
    for (size_t i = 0; i < tree->row_count; i++) {
        const struct sw_flame_row *row = &tree->rows[i];
        ptrdiff_t step = (ptrdiff_t)row->node - (ptrdiff_t)(i ? row[-1].node : 0);
        begin_item(out, "rows", i);
        fprintf(out, "%td,%.15g,%.15g,%zu,", step, fmin(row->value, LARGEST), fmin(row->before, LARGEST),
                row->thread ? sw_intern(&threads, row->thread, strlen(row->thread)) + 1 : 0);
    }
    end_table(out, tree->row_count);
    for (size_t i = 0; i < threads.keys.count; i++) {
        begin_item(out, "threads", i);
        sw_text_write(out, threads.keys.items[i].bytes, SW_TEXT_XML);
        fputc('\n', out);
    }
    end_table(out, threads.keys.count);
    sw_interner_free(&threads);
}

void sw_flame_write_tables(FILE *out, const struct sw_flame_tree *tree)
{
    write_labels(out, tree);
    write_nodes(out, tree);
    write_rows(out, tree);
}
