/* Finds deadlocks in a graph of who waits for whom. Pure, and linear in the size of the graph.
 * A thread with several edges needs all of those threads to go on. Context: watcher. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "agent/abi/records.h"

/* Both are positions in the array of nodes. */
struct sw_wait_edge {
    uint32_t waiter, owner;
    uint32_t next; /* scratch */
};

struct sw_wait_node {
    bool doomed;              /* given: it waits for something that nobody is left to release */
    enum sw_thread_role role; /* found: a culprit is doomed or on a cycle */
    struct {
        uint32_t first_edge, cursor, order, low, parent, below;
        bool open;
    } scratch;
};

/* Sets every node's role, and returns the number of culprits. */
size_t sw_find_deadlocks(struct sw_wait_node *nodes, size_t node_count, struct sw_wait_edge *edges,
                         size_t edge_count);
