/* The stacks of a flame graph, merged into a tree. Context: tool. */
#pragma once
#include "analyzers/draw/flame.h"

struct sw_flame_node {
    size_t label; /* an index into the labels */
    size_t depth;
    double start; /* the sum of all that lies to its left */
    double total, self;
    double before; /* the total on the old side of a differential */
};

/* What one thread has in the stack that ends at a node. */
struct sw_flame_row {
    size_t node;
    const char *thread; /* or NULL */
    double value, before;
};

struct sw_flame_tree {
    struct sw_flame_node
        *nodes; /* a parent, then its children in alphabetical order; the first is the root */
    size_t node_count;
    struct sw_flame_frame *labels; /* each distinct frame once; the names are the caller's */
    size_t label_count;
    struct sw_flame_row *rows;
    size_t row_count;
};

/* Returns false if memory ran out. The tree must be freed either way. */
bool sw_flame_tree_build(struct sw_flame_tree *tree, const struct sw_flame_stack *stacks, size_t count);
/* The same for the view that `flame` opens in. */
bool sw_flame_tree_build_view(struct sw_flame_tree *tree, const struct sw_flame *flame);
void sw_flame_tree_free(struct sw_flame_tree *tree);
