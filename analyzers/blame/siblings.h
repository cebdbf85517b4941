/* Stacks that are one problem, because they share the function to fix. Context: tool. */
#pragma once
#include "analyzers/blame/blame.h"

struct sw_siblings {
    struct sw_blame place;
    double value;
    sw_weighted_list stacks;
};
typedef SW_ARRAY(struct sw_siblings) sw_siblings_list;

/* Up to `limit` groups, largest first. A group has the stacks of one function, from whatever callers and at
 * whatever depth, or those of many small callees under it. */
sw_siblings_list sw_merge_siblings(const struct sw_profile *profile, const struct sw_tracer *tracer,
                                   size_t limit);
void sw_siblings_free(sw_siblings_list *groups);
