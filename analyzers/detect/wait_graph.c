#include "analyzers/detect/wait_graph.h"

#define NONE UINT32_MAX

/* Tarjan's strongly connected components, without recursion: a cycle may have thousands of threads. */
struct search {
    struct sw_wait_node *nodes;
    const struct sw_wait_edge *edges;
    uint32_t visited, top;
};

static void open_node(struct search *search, uint32_t at, uint32_t parent)
{
    struct sw_wait_node *node = &search->nodes[at];
    node->scratch.order = node->scratch.low = ++search->visited;
    node->scratch.cursor = node->scratch.first_edge;
    node->scratch.parent = parent;
    node->scratch.below = search->top;
    node->scratch.open = true;
    search->top = at;
}

/* A component is completed after all that it waits for, so their roles are known. */
static enum sw_thread_role role_alone(const struct search *search, uint32_t at)
{
    enum sw_thread_role role = search->nodes[at].doomed ? SW_ROLE_CULPRIT : SW_ROLE_BYSTANDER;
    for (uint32_t edge = search->nodes[at].scratch.first_edge; edge != NONE;
         edge = search->edges[edge].next) {
        uint32_t owner = search->edges[edge].owner;
        if (owner == at)
            return SW_ROLE_CULPRIT;
        if (role == SW_ROLE_BYSTANDER && search->nodes[owner].role != SW_ROLE_BYSTANDER)
            role = SW_ROLE_BLOCKED;
    }
    return role;
}

static void close_component(struct search *search, uint32_t root)
{
    enum sw_thread_role role = search->top == root ? role_alone(search, root) : SW_ROLE_CULPRIT;
    for (uint32_t at = NONE; at != root;) {
        at = search->top;
        search->top = search->nodes[at].scratch.below;
        search->nodes[at].scratch.open = false;
        search->nodes[at].role = role;
    }
}

static void lower(struct sw_wait_node *node, uint32_t low)
{
    if (low < node->scratch.low)
        node->scratch.low = low;
}

static void search_from(struct search *search, uint32_t at)
{
    open_node(search, at, NONE);
    while (at != NONE) {
        struct sw_wait_node *node = &search->nodes[at];
        if (node->scratch.cursor == NONE) {
            if (node->scratch.low == node->scratch.order)
                close_component(search, at);
            at = node->scratch.parent;
            if (at != NONE)
                lower(&search->nodes[at], node->scratch.low);
            continue;
        }
        const struct sw_wait_edge *edge = &search->edges[node->scratch.cursor];
        node->scratch.cursor = edge->next;
        if (!search->nodes[edge->owner].scratch.order) {
            open_node(search, edge->owner, at);
            at = edge->owner;
        } else if (search->nodes[edge->owner].scratch.open) {
            lower(node, search->nodes[edge->owner].scratch.order);
        }
    }
}

size_t sw_find_deadlocks(struct sw_wait_node *nodes, size_t node_count, struct sw_wait_edge *edges,
                         size_t edge_count)
{
    for (size_t i = 0; i < node_count; i++)
        nodes[i] = (struct sw_wait_node){.doomed = nodes[i].doomed, .scratch.first_edge = NONE};
    for (uint32_t i = 0; i < edge_count; i++) {
        edges[i].next = nodes[edges[i].waiter].scratch.first_edge;
        nodes[edges[i].waiter].scratch.first_edge = i;
    }
    struct search search = {.nodes = nodes, .edges = edges, .top = NONE};
    size_t culprits = 0;
    for (uint32_t i = 0; i < node_count; i++) {
        if (!nodes[i].scratch.order)
            search_from(&search, i);
        culprits += nodes[i].role == SW_ROLE_CULPRIT;
    }
    return culprits;
}
