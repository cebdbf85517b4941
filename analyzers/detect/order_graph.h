/* The orders in which threads have taken locks, and the cycles among them that could deadlock.
 * Context: watcher or tool. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#define SW_MAX_GUARDS 6U
#define SW_MAX_ORDER_EDGES 4096U
#define SW_MAX_INVERSION_LENGTH 16U

struct sw_order_lock {
    uint64_t id; /* never 0 */
    bool shared; /* for reading */
    bool is_new; /* no other thread had used it */
};

/* A thread waited, or could have waited, for `taken` while it held `held`. */
struct sw_order_edge {
    struct sw_order_lock held, taken;
    uint32_t thread, guard_count;
    struct sw_order_lock
        guards[SW_MAX_GUARDS]; /* all that it held; these ids are compared only to each other */
};

/* Zeroed, it is empty. */
struct sw_order_graph {
    uint32_t count;
    uint32_t abandoned; /* searches that ran out of steps */
    uint16_t first[SW_MAX_ORDER_EDGES],
        next[SW_MAX_ORDER_EDGES]; /* positions plus one, chained by the held lock */
    struct sw_order_edge orders[SW_MAX_ORDER_EDGES];
};

/* Positions of orders, each of which takes what the next one holds. */
struct sw_inversion {
    uint32_t length;
    uint32_t orders[SW_MAX_INVERSION_LENGTH];
    bool unshared; /* one order was that of a new lock, which no other thread could have held then */
};

/* The graph must have room. `order` may be one of its own, at or after `count`. */
void sw_order_graph_add(struct sw_order_graph *graph, const struct sw_order_edge *order);

/* Empties the graph, but leaves `orders` as they are, so that some can be added again. */
void sw_order_graph_clear(struct sw_order_graph *graph);

/* Finds a shortest cycle through the newest order in which each order is another thread's, no lock keeps two
 * of them apart, and no reader waits for a reader. A cycle that is not `unshared` is preferred. */
bool sw_order_graph_find(struct sw_order_graph *graph, uint32_t max_steps, struct sw_inversion *found);
