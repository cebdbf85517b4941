/* The stacks of a flame graph, merged into a tree. Context: tool. */
#pragma once
#include "analyzers/draw/flame.h"

struct sw_flame_node {
    uint32_t label; /* an index into the labels */
    uint32_t depth;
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
    /* A parent, then its children in alphabetical order. The first is the root. */
    struct sw_flame_node *nodes;
    size_t node_count;
    SW_ARRAY(struct sw_function) labels; /* each distinct name and kind once; the names are the profiles' */
    struct sw_flame_row *rows;
    size_t row_count;
};

/* In the view that `flame` opens in. `before` may be NULL. Frames are merged by name and kind. */
struct sw_flame_tree sw_flame_tree_build(const struct sw_profile *before, const struct sw_profile *after,
                                         const struct sw_flame *flame);
void sw_flame_tree_free(struct sw_flame_tree *tree);
