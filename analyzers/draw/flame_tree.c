#include "analyzers/draw/flame_tree.h"

#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "analyzers/base/map.h"

struct builder {
    struct sw_flame_tree *tree;
    size_t *path;       /* the node at each depth of the latest stack */
    void *label_search; /* a tsearch tree of pointers into tree->labels */
    /* By origin: from the address of a name to its label + 1, which spares most searches. */
    struct sw_map label_by_address[SW_FRAME_KIND_OTHER + 1];
};

static int compare_frames(const void *left, const void *right)
{
    const struct sw_flame_frame *a = left, *b = right;
    if (a->name == b->name || strcmp(a->name, b->name) == 0)
        return (int)a->origin - (int)b->origin;
    int order = strcasecmp(a->name, b->name);
    return order ? order : strcmp(a->name, b->name);
}

static bool is_same_frame(const struct sw_flame_frame *a, const struct sw_flame_frame *b)
{
    return a->origin == b->origin && (a->name == b->name || strcmp(a->name, b->name) == 0);
}

static size_t shared_depth(const struct sw_flame_stack *a, const struct sw_flame_stack *b)
{
    size_t depth = 0;
    while (depth < a->depth && depth < b->depth && is_same_frame(&a->frames[depth], &b->frames[depth]))
        depth++;
    return depth;
}

static int compare_threads(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) : (a != NULL) - (b != NULL);
}

/* A stack comes after those that extend it, which leaves a frame's own share to the right of its children. */
static int compare_stacks(const void *left, const void *right)
{
    const struct sw_flame_stack *a = left, *b = right;
    size_t depth = shared_depth(a, b);
    if (depth < a->depth && depth < b->depth)
        return compare_frames(&a->frames[depth], &b->frames[depth]);
    if (a->depth == b->depth)
        return compare_threads(a->thread, b->thread);
    return a->depth < b->depth ? 1 : -1;
}

/* Returns the frame's label + 1, or 0 if memory ran out. */
static size_t search_label(struct builder *builder, const struct sw_flame_frame *frame)
{
    struct sw_flame_tree *tree = builder->tree;
    struct sw_flame_frame *candidate = &tree->labels[tree->label_count];
    *candidate = *frame;
    struct sw_flame_frame **label = tsearch(candidate, &builder->label_search, compare_frames);
    if (!label)
        return 0;
    tree->label_count += *label == candidate;
    return (size_t)(*label - tree->labels) + 1;
}

static bool add_node(struct builder *builder, const struct sw_flame_frame *frame, size_t depth)
{
    struct sw_flame_tree *tree = builder->tree;
    uint64_t *known = sw_map_at(&builder->label_by_address[frame->origin], (uintptr_t)frame->name);
    if (!*known)
        *known = search_label(builder, frame);
    if (!*known)
        return false;
    builder->path[depth] = tree->node_count;
    tree->nodes[tree->node_count++] =
        (struct sw_flame_node){.label = *known - 1, .depth = depth, .start = tree->nodes[0].total};
    return true;
}

static void add_row(struct sw_flame_tree *tree, size_t node, const struct sw_flame_stack *stack)
{
    size_t last = tree->row_count - 1;
    if (!tree->row_count || tree->rows[last].node != node ||
        compare_threads(tree->rows[last].thread, stack->thread) != 0)
        tree->rows[tree->row_count++] = (struct sw_flame_row){.node = node, .thread = stack->thread};
    tree->rows[tree->row_count - 1].value += stack->value;
    tree->rows[tree->row_count - 1].before += stack->before;
}

static bool add_stack(struct builder *builder, const struct sw_flame_stack *stack, size_t shared)
{
    for (size_t i = shared; i < stack->depth; i++)
        if (!add_node(builder, &stack->frames[i], i + 1))
            return false;
    for (size_t depth = 0; depth <= stack->depth; depth++) {
        builder->tree->nodes[builder->path[depth]].total += stack->value;
        builder->tree->nodes[builder->path[depth]].before += stack->before;
    }
    add_row(builder->tree, builder->path[stack->depth], stack);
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
    static const struct sw_flame_frame root = {"all", SW_FRAME_KIND_OTHER};
    size_t nodes = 1, deepest = 0;
    for (size_t i = 0; i < count; i++) {
        nodes += sorted[i].depth - shared_with_previous(sorted, i);
        deepest = sorted[i].depth > deepest ? sorted[i].depth : deepest;
    }
    tree->nodes = calloc(nodes, sizeof *tree->nodes);
    tree->labels = calloc(nodes, sizeof *tree->labels);
    tree->rows = calloc(count + 1, sizeof *tree->rows);
    struct builder builder = {.tree = tree, .path = calloc(deepest + 1, sizeof *builder.path)};
    bool built = tree->nodes && tree->labels && tree->rows && builder.path && add_node(&builder, &root, 0);
    for (size_t i = 0; built && i < count; i++)
        built = add_stack(&builder, &sorted[i], shared_with_previous(sorted, i));
    tdestroy(builder.label_search, keep_label);
    for (size_t i = 0; i < SW_COUNT_OF(builder.label_by_address); i++)
        sw_map_free(&builder.label_by_address[i]);
    free(builder.path);
    return built;
}

static double usable(double value)
{
    return value > 0 && isfinite(value) ? value : 0;
}

bool sw_flame_tree_build(struct sw_flame_tree *tree, const struct sw_flame_stack *stacks, size_t count)
{
    *tree = (struct sw_flame_tree){0};
    struct sw_flame_stack *sorted = calloc(count + 1, sizeof *sorted);
    if (!sorted)
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        sorted[kept] = stacks[i];
        sorted[kept].value = usable(stacks[i].value);
        sorted[kept].before = usable(stacks[i].before);
        kept += sorted[kept].value > 0 || sorted[kept].before > 0;
    }
    qsort(sorted, kept, sizeof *sorted, compare_stacks);
    bool built = merge_sorted(tree, sorted, kept);
    free(sorted);
    return built;
}

bool sw_flame_tree_build_view(struct sw_flame_tree *tree, const struct sw_flame *flame)
{
    *tree = (struct sw_flame_tree){0};
    size_t frame_count = 1;
    bool by_thread = false;
    for (size_t i = 0; i < flame->stack_count; i++) {
        frame_count += flame->stacks[i].depth + 1;
        by_thread |= flame->by_thread && flame->stacks[i].thread;
    }
    struct sw_flame_frame *frames = calloc(frame_count, sizeof *frames);
    struct sw_flame_stack *stacks = calloc(flame->stack_count + 1, sizeof *stacks);
    struct sw_flame_frame *next = frames;
    for (size_t i = 0; frames && stacks && i < flame->stack_count; i++) {
        const struct sw_flame_stack *given = &flame->stacks[i];
        stacks[i] = *given;
        stacks[i].frames = next;
        stacks[i].depth += by_thread;
        if (by_thread)
            *next++ = (struct sw_flame_frame){given->thread ? given->thread : "[other threads]",
                                              SW_FRAME_KIND_OTHER};
        for (size_t depth = 0; depth < given->depth; depth++)
            *next++ = given->frames[flame->inverted ? given->depth - 1 - depth : depth];
    }
    bool built = frames && stacks && sw_flame_tree_build(tree, stacks, flame->stack_count);
    free(stacks);
    free(frames);
    return built;
}

void sw_flame_tree_free(struct sw_flame_tree *tree)
{
    free(tree->nodes);
    free(tree->labels);
    free(tree->rows);
    *tree = (struct sw_flame_tree){0};
}
