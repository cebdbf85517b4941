/* The stacks of several inputs, filtered and merged, to be written as one graph. Context: tool.
 * The caller sees to it that they measure the same thing. */
#pragma once
#include "analyzers/profile/profile.h"
#include "analyzers/profile/view.h"

/* Set `view` and zero the rest to begin. Its `by_thread` makes each thread a frame. */
struct sw_collection {
    const struct sw_view *view;
    struct sw_tracer tracer;
    struct sw_profile profile, before; /* only a differential has the second */
    size_t filtered;                   /* stacks that the view left out */
    bool has_threads;
};

struct sw_selection {
    double scale;     /* of each value */
    bool by_count;    /* take the counts in place of the values */
    bool has_threads; /* so --thread and --by-thread apply */
    bool is_before;
};

/* Adds a profile whose traces are of the collection's tracer, through --include, --exclude and --thread. */
void sw_collection_add_text(struct sw_collection *collection, const struct sw_profile *profile,
                            struct sw_selection selection);
/* Adds a profile of another tracer, which has applied the view already. */
void sw_collection_add_recorded(struct sw_collection *collection, const struct sw_profile *profile);
bool sw_collection_is_empty(const struct sw_collection *collection);
void sw_collection_free(struct sw_collection *collection);

/* In alphabetical order; a differential has two counts on each line. */
void sw_collection_write_folded(FILE *out, const struct sw_collection *collection, bool inverted,
                                bool differential);
