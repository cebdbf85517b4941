#include "analyzers/detect/order_graph.h"

#include <string.h>

struct search {
    const struct sw_order_graph *graph;
    struct sw_inversion *path;
    uint32_t steps_left;
    bool could_go_further, skips_unshared;
};

static uint32_t bucket_of(uint64_t lock)
{
    return (uint32_t)(lock * 0x9e3779b97f4a7c15ULL >> 40) % SW_MAX_ORDER_EDGES;
}

void sw_order_graph_add(struct sw_order_graph *graph, const struct sw_order_edge *order)
{
    uint16_t *first = &graph->first[bucket_of(order->held.id)];
    graph->orders[graph->count] = *order;
    graph->next[graph->count] = *first;
    *first = (uint16_t)++graph->count;
}

void sw_order_graph_clear(struct sw_order_graph *graph)
{
    graph->count = 0;
    memset(graph->first, 0, sizeof graph->first);
}

static bool excludes(struct sw_order_lock a, struct sw_order_lock b)
{
    return a.id == b.id && !(a.shared && b.shared);
}

static bool can_coincide(const struct sw_order_edge *a, const struct sw_order_edge *b)
{
    for (uint32_t i = 0; i < a->guard_count; i++)
        for (uint32_t j = 0; j < b->guard_count; j++)
            if (excludes(a->guards[i], b->guards[j]))
                return false;
    return a->thread != b->thread && a->held.id != b->held.id;
}

/* Of two new locks, one is a registry if the thread has paired it in the same way with another new one. With
 * no such sign, both are simply in their first use. */
static bool is_unshared(const struct sw_order_graph *graph, const struct sw_order_edge *order)
{
    if (!order->held.is_new || !order->taken.is_new)
        return order->held.is_new || order->taken.is_new;
    for (const struct sw_order_edge *other = graph->orders; other < graph->orders + graph->count; other++)
        if (other->thread == order->thread && other->held.is_new && other->held.id != order->held.id &&
            other->taken.id == order->taken.id)
            return true;
    return false;
}

static bool fits(const struct search *search, const struct sw_order_edge *order)
{
    for (uint32_t i = 0; i < search->path->length; i++)
        if (!can_coincide(&search->graph->orders[search->path->orders[i]], order))
            return false;
    return !search->skips_unshared || !is_unshared(search->graph, order);
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than SW_MAX_INVERSION_LENGTH
static bool extend(struct search *search, uint32_t length)
{
    const struct sw_order_graph *graph = search->graph;
    struct sw_inversion *path = search->path;
    struct sw_order_lock wanted = graph->orders[path->orders[path->length - 1]].taken;
    if (path->length == length) {
        search->could_go_further = true;
        return excludes(wanted, graph->orders[path->orders[0]].held);
    }
    for (uint32_t at = graph->first[bucket_of(wanted.id)]; at && search->steps_left;
         at = graph->next[at - 1]) {
        search->steps_left--;
        if (!excludes(wanted, graph->orders[at - 1].held) || !fits(search, &graph->orders[at - 1]))
            continue;
        path->orders[path->length++] = at - 1;
        if (extend(search, length))
            return true;
        path->length--;
    }
    return false;
}

static bool find(struct sw_order_graph *graph, uint32_t max_steps, bool skips_unshared,
                 struct sw_inversion *found)
{
    struct search search = {graph, found, max_steps, true, skips_unshared};
    *found = (struct sw_inversion){.length = 1, .orders = {graph->count - 1}};
    for (uint32_t length = 2; length <= SW_MAX_INVERSION_LENGTH && search.could_go_further; length++) {
        search.could_go_further = false;
        if (extend(&search, length))
            return true;
    }
    graph->abandoned += !search.steps_left;
    return false;
}

bool sw_order_graph_find(struct sw_order_graph *graph, uint32_t max_steps, struct sw_inversion *found)
{
    if (!find(graph, max_steps, false, found))
        return false;
    for (uint32_t i = 0; i < found->length; i++)
        found->unshared |= is_unshared(graph, &graph->orders[found->orders[i]]);
    struct sw_inversion worse;
    if (found->unshared && !is_unshared(graph, &graph->orders[graph->count - 1]) &&
        find(graph, max_steps, true, &worse))
        *found = worse;
    return true;
}
