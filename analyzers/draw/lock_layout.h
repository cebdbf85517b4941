/* Where the threads and locks of a lock graph go. A thread points to the lock that it waits for and a lock to
 * its holder, so the graph is cycles, and trees that lead into them or end at a node that points nowhere.
 * A cycle runs down column 0 and up column 1, and trees grow outwards from it. Context: tool. */
#pragma once
#include "analyzers/draw/lock_graph.h"

struct sw_lock_node {
    size_t next; /* where it points, or SW_DRAWN_NONE */
    bool in_cycle;
    bool hidden;       /* one of a crowd that another node stands for */
    size_t stands_for; /* how many hidden nodes */
    long column;
    size_t row;

    size_t incoming, shown_leaves, crowd, rows, rows_given; /* working state of the layout */
    bool placed;
};

struct sw_lock_layout {
    struct sw_lock_node *nodes; /* the threads, then the locks */
    size_t count, cycles, rows;
    long first_column, last_column;
};

/* The caller frees layout->nodes. */
void sw_lock_lay_out(struct sw_lock_layout *layout, const struct sw_lock_drawing *drawing);

/* The three lines of a node's box, each for the caller to free. */
struct sw_lock_caption {
    char *name, *kind, *place;
};

struct sw_lock_caption sw_lock_caption(const struct sw_lock_drawing *drawing, size_t node);
void sw_lock_caption_free(struct sw_lock_caption *caption);

/* What the arrow that leaves a node says. */
const char *sw_lock_relation(const struct sw_lock_drawing *drawing, size_t node);
