#include "analyzers/draw/flame_tree.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* One thread's share of a stack, as a path from the root. */
struct path {
    const struct sw_frame *first; /* the trace's frame that is nearest the root */
    const char *thread;           /* or NULL */
    double value;
    uint32_t depth; /* with the thread's frame, if it has one */
    int8_t step;    /* from one of the trace's frames to the next */
    bool has_thread_frame, is_before;
};
typedef SW_ARRAY(struct path) path_list;

struct label {
    const char *name;
    enum sw_frame_kind kind;
};

struct builder {
    struct sw_flame_tree tree;
    size_t *nodes; /* the node at each depth of the latest path */
    struct sw_interner names;
    /* By kind, to a label + 1: from a name's number, and from its address, which spares most interning. */
    struct sw_map by_name[SW_FRAME_KIND_COUNT], by_address[SW_FRAME_KIND_COUNT];
};

static inline struct label label_at(const struct path *path, size_t depth)
{
    if (path->has_thread_frame && depth == 0)
        return (struct label){path->thread ? path->thread : "[other threads]", SW_FRAME_KIND_OTHER};
    const struct sw_function *function =
        path->first[(ptrdiff_t)(depth - path->has_thread_frame) * path->step].function;
    return (struct label){function->name, function->kind};
}

static inline int compare_labels(struct label a, struct label b)
{
    if (a.name == b.name || strcmp(a.name, b.name) == 0)
        return (int)a.kind - (int)b.kind;
    int order = strcasecmp(a.name, b.name);
    return order ? order : strcmp(a.name, b.name);
}

/* How many frames the paths share. `*order` compares the first that differ, or is 0 if a path ends there. */
static size_t shared_depth(const struct path *a, const struct path *b, int *order)
{
    size_t limit = a->depth < b->depth ? a->depth : b->depth;
    size_t depth = 0;
    /* Frames of one function are equal, which spares reading most names. */
    while (!a->has_thread_frame && depth < limit &&
           a->first[(ptrdiff_t)depth * a->step].function == b->first[(ptrdiff_t)depth * a->step].function)
        depth++;
    for (; depth < limit; depth++) {
        int difference = compare_labels(label_at(a, depth), label_at(b, depth));
        if (difference) {
            *order = difference;
            return depth;
        }
    }
    *order = 0;
    return limit;
}

static int compare_threads(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) : (a != NULL) - (b != NULL);
}

/* A path comes after those that extend it, which leaves a frame's own share to the right of its children. */
static int compare_paths(const void *left, const void *right)
{
    const struct path *a = left, *b = right;
    int order = 0;
    shared_depth(a, b, &order);
    order = order ? order : SW_COMPARE(b->depth, a->depth);
    return order ? order : compare_threads(a->thread, b->thread);
}

static void add_node(struct builder *builder, struct label label, size_t depth)
{
    struct sw_flame_tree *tree = &builder->tree;
    uint64_t *known = sw_map_at(&builder->by_address[label.kind], (uintptr_t)label.name);
    if (!*known) {
        size_t name = sw_intern(&builder->names, label.name, strlen(label.name));
        uint64_t *same = sw_map_at(&builder->by_name[label.kind], name);
        if (!*same) {
            *SW_PUSH(&tree->labels) = (struct sw_function){.name = label.name, .kind = label.kind};
            *same = tree->labels.count;
        }
        *known = *same;
    }
    builder->nodes[depth] = tree->node_count;
    tree->nodes[tree->node_count++] = (struct sw_flame_node){
        .label = (uint32_t)*known - 1, .depth = (uint32_t)depth, .start = tree->nodes[0].total};
}

static struct sw_flame_row *row_for(struct sw_flame_tree *tree, size_t node, const char *thread)
{
    size_t last = tree->row_count - 1;
    if (!tree->row_count || tree->rows[last].node != node ||
        compare_threads(tree->rows[last].thread, thread) != 0)
        tree->rows[tree->row_count++] = (struct sw_flame_row){.node = node, .thread = thread};
    return &tree->rows[tree->row_count - 1];
}

static void add_path(struct builder *builder, const struct path *path, size_t shared)
{
    struct sw_flame_tree *tree = &builder->tree;
    double value = path->is_before ? 0 : path->value;
    double before = path->is_before ? path->value : 0;
    for (size_t depth = shared; depth < path->depth; depth++)
        add_node(builder, label_at(path, depth), depth + 1);
    for (size_t depth = 0; depth <= path->depth; depth++) {
        tree->nodes[builder->nodes[depth]].total += value;
        tree->nodes[builder->nodes[depth]].before += before;
    }
    tree->nodes[builder->nodes[path->depth]].self += value;
    struct sw_flame_row *row = row_for(tree, builder->nodes[path->depth], path->thread);
    row->value += value;
    row->before += before;
}

static struct sw_flame_tree merge_sorted(const struct path *sorted, size_t count)
{
    size_t *shared = sw_alloc(count, sizeof *shared);
    size_t nodes = 1, deepest = 0;
    for (size_t i = 0; i < count; i++) {
        shared[i] = i ? shared_depth(&sorted[i - 1], &sorted[i], &(int){0}) : 0;
        nodes += sorted[i].depth - shared[i];
        deepest = sorted[i].depth > deepest ? sorted[i].depth : deepest;
    }
    struct builder builder = {.tree.nodes = sw_alloc(nodes, sizeof(struct sw_flame_node)),
                              .tree.rows = sw_alloc(count, sizeof(struct sw_flame_row)),
                              .nodes = sw_alloc(deepest + 1, sizeof *builder.nodes)};
    add_node(&builder, (struct label){"all", SW_FRAME_KIND_OTHER}, 0);
    for (size_t i = 0; i < count; i++)
        add_path(&builder, &sorted[i], shared[i]);
    for (size_t kind = 0; kind < SW_FRAME_KIND_COUNT; kind++) {
        sw_map_free(&builder.by_name[kind]);
        sw_map_free(&builder.by_address[kind]);
    }
    sw_interner_free(&builder.names);
    free(builder.nodes);
    free(shared);
    return builder.tree;
}

static void add_paths(path_list *paths, const struct sw_profile *profile, bool is_before, bool inverted)
{
    sw_part_list parts = sw_profile_by_thread(profile);
    SW_EACH(part, &parts) {
        const struct sw_trace *trace = profile->stacks.items[part->stack].trace;
        const char *thread =
            part->thread == SW_NO_THREAD ? "" : profile->threads.keys.items[part->thread].bytes;
        if (part->value > 0 && isfinite(part->value))
            *SW_PUSH(paths) = (struct path){.first = &trace->frames[inverted ? 0 : trace->depth - 1],
                                            .thread = *thread ? thread : NULL,
                                            .value = part->value,
                                            .depth = (uint32_t)trace->depth,
                                            .step = inverted ? 1 : -1,
                                            .is_before = is_before};
    }
    free(parts.items);
}

struct sw_flame_tree sw_flame_tree_build(const struct sw_profile *before, const struct sw_profile *after,
                                         const struct sw_flame *flame)
{
    path_list paths = {0};
    if (before)
        add_paths(&paths, before, true, flame->inverted);
    add_paths(&paths, after, false, flame->inverted);
    bool by_thread = false;
    SW_EACH(path, &paths)
        by_thread |= flame->by_thread && path->thread;
    SW_EACH(path, &paths) {
        path->has_thread_frame = by_thread;
        path->depth += by_thread;
    }
    SW_SORT(&paths, compare_paths);
    struct sw_flame_tree tree = merge_sorted(paths.items, paths.count);
    free(paths.items);
    return tree;
}

void sw_flame_tree_free(struct sw_flame_tree *tree)
{
    free(tree->nodes);
    free(tree->labels.items);
    free(tree->rows);
    *tree = (struct sw_flame_tree){0};
}
