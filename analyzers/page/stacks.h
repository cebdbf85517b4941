/* Encodes profiles for the page's script: a prefix tree of stacks, and rows that weigh them.
 * Context: tool. */
#pragma once
#include "analyzers/profile/profile.h"

#define SW_PAGE_ROOT 0U
#define SW_PAGE_UNTIMED (-1)

struct sw_page_row {
    int64_t time_ms; /* since the process began, or SW_PAGE_UNTIMED */
    uint32_t node, thread;
};

struct sw_page_rows {
    struct sw_interner keys; /* of struct sw_page_row */
    SW_ARRAY(double) values;
};

/* All zeros is an empty one. */
struct sw_page_stacks {
    struct sw_interner frames; /* a digit for the kind, then the name */
    struct sw_interner nodes;  /* node N is key N - 1 */
    struct sw_map node_of_trace;
    struct sw_page_rows rows, before;
};

uint32_t sw_page_node(struct sw_page_stacks *stacks, uint32_t parent, const char *name,
                      enum sw_frame_kind kind);
/* All the traces must come from one tracer. */
uint32_t sw_page_node_of(struct sw_page_stacks *stacks, const struct sw_trace *trace);
/* Equal rows are merged, and a value that is not positive is ignored. */
void sw_page_weigh(struct sw_page_rows *rows, struct sw_page_row row, double value);
/* Adds a row for each stack, without time or thread. `rows` is one of the two in `stacks`. */
void sw_page_weigh_profile(struct sw_page_stacks *stacks, struct sw_page_rows *rows,
                           const struct sw_profile *profile);

/* {stacks, node, value, thread, timeMs, before, thinned}. Past `max_nodes`, the lightest frames are merged
 * into their callers' "[thinned out]", so totals stay the same. Frees what `stacks` holds. */
json_t *sw_page_stacks_finish(struct sw_page_stacks *stacks, size_t max_nodes);
