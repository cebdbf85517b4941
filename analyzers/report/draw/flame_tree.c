#include "analyzers/report/draw/flame_tree.h"

#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct builder {
    struct sw_flame_tree *tree;
    size_t *path;       /* the node at each depth of the latest stack */
    void *label_search; /* a tsearch tree of pointers into tree->labels */
};

static int compare_frames(const void *left, const void *right)
{
    const struct sw_flame_frame *a = left, *b = right;
    if (a->name == b->name || strcmp(a->name, b->name) == 0)
        return (int)a->origin - (int)b->origin;
    int order = strcasecmp(a->name, b->name);
    return order ? order : strcmp(a->name, b->name);
}

static size_t shared_depth(const struct sw_flame_stack *a, const struct sw_flame_stack *b)
{
    size_t depth = 0;
    while (depth < a->depth && depth < b->depth && compare_frames(&a->frames[depth], &b->frames[depth]) == 0)
        depth++;
    return depth;
}

/* A stack comes after those that extend it, which leaves a frame's own share to the right of its children. */
static int compare_stacks(const void *left, const void *right)
{
    const struct sw_flame_stack *a = left, *b = right;
    size_t depth = shared_depth(a, b);
    if (depth < a->depth && depth < b->depth)
        return compare_frames(&a->frames[depth], &b->frames[depth]);
    return (a->depth < b->depth) - (a->depth > b->depth);
}

static bool add_node(struct builder *builder, const struct sw_flame_frame *frame, size_t depth)
{
    struct sw_flame_tree *tree = builder->tree;
    struct sw_flame_frame *candidate = &tree->labels[tree->label_count];
    *candidate = *frame;
    struct sw_flame_frame **label = tsearch(candidate, &builder->label_search, compare_frames);
    if (!label)
        return false;
    tree->label_count += *label == candidate;
    builder->path[depth] = tree->node_count;
    tree->nodes[tree->node_count++] = (struct sw_flame_node){
        .label = (size_t)(*label - tree->labels), .depth = depth, .start = tree->nodes[0].total};
    return true;
}

static bool add_stack(struct builder *builder, const struct sw_flame_stack *stack, size_t shared)
{
    for (size_t i = shared; i < stack->depth; i++)
        if (!add_node(builder, &stack->frames[i], i + 1))
            return false;
    for (size_t depth = 0; depth <= stack->depth; depth++)
        builder->tree->nodes[builder->path[depth]].total += stack->value;
    builder->tree->nodes[builder->path[stack->depth]].self += stack->value;
    return true;
}

static size_t shared_with_previous(const struct sw_flame_stack *sorted, size_t index)
{
    return index ? shared_depth(&sorted[index - 1], &sorted[index]) : 0;
}

static void keep_label(void *label)
{
    (void)label;
}

static bool merge_sorted(struct sw_flame_tree *tree, const struct sw_flame_stack *sorted, size_t count)
{
    static const struct sw_flame_frame root = {"all", SW_FLAME_OTHER};
    size_t nodes = 1, deepest = 0;
    for (size_t i = 0; i < count; i++) {
        nodes += sorted[i].depth - shared_with_previous(sorted, i);
        deepest = sorted[i].depth > deepest ? sorted[i].depth : deepest;
    }
    tree->nodes = calloc(nodes, sizeof *tree->nodes);
    tree->labels = calloc(nodes, sizeof *tree->labels);
    struct builder builder = {.tree = tree, .path = calloc(deepest + 1, sizeof *builder.path)};
    bool built = tree->nodes && tree->labels && builder.path && add_node(&builder, &root, 0);
    for (size_t i = 0; built && i < count; i++)
        built = add_stack(&builder, &sorted[i], shared_with_previous(sorted, i));
    tdestroy(builder.label_search, keep_label);
    free(builder.path);
    return built;
}

bool sw_flame_tree_build(struct sw_flame_tree *tree, const struct sw_flame_stack *stacks, size_t count)
{
    *tree = (struct sw_flame_tree){0};
    struct sw_flame_stack *sorted = calloc(count + 1, sizeof *sorted);
    if (!sorted)
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (stacks[i].value > 0 && isfinite(stacks[i].value))
            sorted[kept++] = stacks[i];
    qsort(sorted, kept, sizeof *sorted, compare_stacks);
    bool built = merge_sorted(tree, sorted, kept);
    free(sorted);
    return built;
}

void sw_flame_tree_free(struct sw_flame_tree *tree)
{
    free(tree->nodes);
    free(tree->labels);
    *tree = (struct sw_flame_tree){0};
}
