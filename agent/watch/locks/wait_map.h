/* The graph of long waits. A thread points to what it waits for, and that to the threads in the way, so that
 * many writers behind many readers make few edges. Context: watcher. */
#pragma once
#include "agent/watch/locks/holders.h"
#include "agent/watch/locks/waits.h"

#define SW_NOWHERE UINT32_MAX

struct sw_vertex {
    struct sw_thread *thread; /* NULL for an object that is waited for */
    enum sw_thread_role role;
    /* For a thread's vertex. */
    struct sw_wait wait; /* of kind SW_WAIT_NONE unless it has a target */
    uint32_t target;
    bool in_the_way; /* of a thread that is stuck */
    /* For an object's vertex. */
    uint32_t first_edge, edge_count;
    const struct sw_orphan *orphan;
    uint32_t first_waiter;
    uint32_t worst[2]; /* the threads in the way that matter most */
};

struct sw_wait_map {
    struct sw_holders holders;
    struct sw_vector vertices, nodes, edges; /* vertices and nodes have the same indexes */
};

/* Whether such a wait can be part of a deadlock. */
bool sw_wait_has_owner(enum sw_wait_kind kind);

/* Builds the graph of the waits that began by `cutoff_ns`, and finds each thread's role. */
void sw_wait_map_build(struct sw_wait_map *map, uint64_t cutoff_ns);
void sw_wait_map_free(struct sw_wait_map *map);

SW_INLINE struct sw_vertex *sw_vertex_at(const struct sw_wait_map *map, size_t at)
{
    return &SW_VECTOR_ITEMS(&map->vertices, struct sw_vertex)[at];
}

SW_INLINE uint32_t sw_vertex_count(const struct sw_wait_map *map)
{
    return (uint32_t)SW_VECTOR_COUNT(&map->vertices, struct sw_vertex);
}

/* The stuck thread that this stuck one waits for; NULL if its target has an orphan instead. */
const struct sw_thread *sw_wait_map_owner(const struct sw_wait_map *map, const struct sw_vertex *waiter);
