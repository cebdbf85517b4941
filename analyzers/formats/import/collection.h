/* The stacks of several inputs, filtered and merged, to be written as one graph. Context: tool.
 * The caller sees to it that they measure the same thing. */
#pragma once
#include "analyzers/formats/import/stack_set.h"
#include "analyzers/profile/trace.h"
#include "analyzers/profile/view.h"

/* Set `view` and zero the rest to begin. Its `by_thread` makes each thread a frame. */
struct sw_collection {
    const struct sw_view *view;
    struct sw_stack_set set; /* a thread's name is its whole label, or "" */
    size_t filtered;         /* stacks that the view left out */
};

struct sw_selection {
    uint32_t series;
    double scale;  /* of each value */
    bool by_count; /* take the counts in place of the values */
};

/* Applies --include, --exclude, and --thread if the set has threads. */
void sw_collection_add_set(struct sw_collection *collection, const struct sw_stack_set *set,
                           struct sw_selection selection);
/* For a stack that has been through the view already. `thread` may be NULL. */
void sw_collection_add_trace(struct sw_collection *collection, const struct sw_trace *trace,
                             const char *thread, double value);

bool sw_set_has_threads(const struct sw_stack_set *set);

/* Fills in the stacks of `flame`. Returns false, with errno set, if the write failed. */
bool sw_collection_write_svg(FILE *out, const struct sw_collection *collection, struct sw_flame flame);
/* In alphabetical order; a differential has two counts on each line. */
void sw_collection_write_folded(FILE *out, const struct sw_collection *collection, bool inverted,
                                bool differential);
