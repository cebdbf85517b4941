#include "agent/watch/locks/wait_map.h"

#include "agent/core/locks/locks.h"
#include "agent/watch/cpu/threads.h"
#include "agent/watch/inspect/blocked.h"
#include "analyzers/detect/wait_graph.h"

static bool is_condition(enum sw_wait_kind kind)
{
    return kind == SW_WAIT_CONDITION || kind == SW_WAIT_TIMED_CONDITION;
}

bool sw_wait_has_owner(enum sw_wait_kind kind)
{
    return (SW_IS_LOCK_WAIT(kind) && kind != SW_WAIT_TIMED_LOCK) || is_condition(kind) ||
           kind == SW_WAIT_JOIN;
}

static struct sw_wait_node *node_at(const struct sw_wait_map *map, uint32_t at)
{
    return &SW_VECTOR_ITEMS(&map->nodes, struct sw_wait_node)[at];
}

static uint32_t add_vertex(struct sw_wait_map *map, struct sw_thread *thread)
{
    struct sw_vertex *vertex = SW_VECTOR_ADD(&map->nodes, struct sw_wait_node)
                                   ? SW_VECTOR_ADD(&map->vertices, struct sw_vertex)
                                   : NULL;
    if (!vertex)
        return SW_NOWHERE;
    vertex->thread = thread;
    vertex->target = vertex->first_waiter = vertex->worst[0] = vertex->worst[1] = SW_NOWHERE;
    return sw_vertex_count(map) - 1;
}

static uint32_t vertex_of_thread(struct sw_wait_map *map, struct sw_thread *thread)
{
    uint32_t at = thread->watch.graph_position;
    if (at < sw_vertex_count(map) && sw_vertex_at(map, at)->thread == thread)
        return at;
    return thread->watch.graph_position = add_vertex(map, thread);
}

static bool add_edge(struct sw_wait_map *map, uint32_t from, uint32_t to)
{
    struct sw_wait_edge *edge = to != SW_NOWHERE ? SW_VECTOR_ADD(&map->edges, struct sw_wait_edge) : NULL;
    if (edge)
        *edge = (struct sw_wait_edge){.waiter = from, .owner = to};
    return edge;
}

static uint32_t in_the_way(const struct sw_wait_map *map, const struct sw_vertex *thing, uint32_t position)
{
    return SW_VECTOR_ITEMS(&map->edges, struct sw_wait_edge)[thing->first_edge + position].owner;
}

static uint32_t vertex_of_thing(struct sw_wait_map *map, enum sw_wait_kind kind, uintptr_t object)
{
    uint64_t key = sw_held_tagged((const void *)object, kind);
    uint32_t noted = sw_holders_noted(&map->holders, key), at = noted ? noted - 1 : add_vertex(map, NULL);
    if (noted || at == SW_NOWHERE)
        return at;
    sw_holders_note(&map->holders, key, at + 1);
    struct sw_vector threads = {0};
    const struct sw_orphan *orphan = sw_holders_find(&map->holders, kind, object, &threads);
    uint32_t first_edge = (uint32_t)SW_VECTOR_COUNT(&map->edges, struct sw_wait_edge), edge_count = 0;
    for (size_t i = 0; i < SW_VECTOR_COUNT(&threads, struct sw_thread *); i++)
        edge_count +=
            add_edge(map, at, vertex_of_thread(map, SW_VECTOR_ITEMS(&threads, struct sw_thread *)[i]));
    sw_vector_free(&threads);
    struct sw_vertex *thing = sw_vertex_at(map, at);
    thing->first_edge = first_edge;
    thing->edge_count = edge_count;
    thing->orphan = orphan;
    node_at(map, at)->doomed = orphan;
    return at;
}

static bool may_have_taken_earlier(const struct sw_thread *thread, uintptr_t lock)
{
    uint32_t count = __atomic_load_n(&thread->held_count, __ATOMIC_ACQUIRE);
    for (uint32_t i = 0; i < count; i++)
        if (SW_HELD_ADDRESS(thread->held[i].lock) == lock)
            return true;
    return count == SW_MAX_HELD;
}

/* The waiter has just been given the lock, or keeps a recursive mutex through a condition wait. */
static bool has_what_it_needs(const struct sw_wait_map *map, uint32_t at, const struct sw_wait *wait,
                              const struct sw_vertex *thing)
{
    return thing->edge_count == 1 && in_the_way(map, thing, 0) == at &&
           (is_condition(wait->kind) || !may_have_taken_earlier(sw_vertex_at(map, at)->thread, wait->object));
}

/* Among the waiters for one object, a thread that asked to lock it ranks before one that may be idle. */
static bool comes_before(const struct sw_wait *a, const struct sw_wait *b)
{
    return is_condition(a->kind) == is_condition(b->kind) ? a->since_ns < b->since_ns : is_condition(b->kind);
}

static void follow_wait(struct sw_wait_map *map, uint32_t at, uint64_t cutoff_ns)
{
    struct sw_thread *thread = sw_vertex_at(map, at)->thread;
    struct sw_wait wait;
    if (!thread || !sw_wait_of_suspect(thread, &wait) || !sw_wait_has_owner(wait.kind) ||
        wait.since_ns > cutoff_ns)
        return;
    uint32_t target = vertex_of_thing(map, is_condition(wait.kind) ? SW_WAIT_MUTEX : wait.kind, wait.object);
    if (target == SW_NOWHERE || has_what_it_needs(map, at, &wait, sw_vertex_at(map, target)) ||
        !add_edge(map, at, target))
        return;
    sw_vertex_at(map, at)->wait = wait;
    sw_vertex_at(map, at)->target = target;
    uint32_t *first = &sw_vertex_at(map, target)->first_waiter;
    if (*first == SW_NOWHERE || comes_before(&wait, &sw_vertex_at(map, *first)->wait))
        *first = at;
}

/* A thread in a condition wait is idle, and matters only if others wait for it, until it has been woken and
 * waits for a mutex that is in trouble. */
static bool is_woken(const struct sw_wait_map *map, const struct sw_thread *thread, uintptr_t mutex)
{
    struct sw_blocked blocked;
    return (sw_holders_noted(&map->holders, mutex) || sw_holders_may_be_gone(&map->holders, mutex)) &&
           sw_thread_activity(thread->watch.tid, &blocked) == SW_BLOCKED && blocked.call == SYS_futex &&
           blocked.arguments[0] == mutex;
}

static void add_waiters(struct sw_wait_map *map, bool in_conditions, uint64_t cutoff_ns)
{
    uint32_t at = sw_vertex_count(map);
    SW_EACH_THREAD(thread) {
        struct sw_wait wait;
        if (sw_thread_known(thread) && sw_wait_of(thread, &wait) && sw_wait_has_owner(wait.kind) &&
            wait.since_ns <= cutoff_ns && is_condition(wait.kind) == in_conditions &&
            (!in_conditions || is_woken(map, thread, wait.object)))
            vertex_of_thread(map, thread);
    }
    for (; at < sw_vertex_count(map); at++)
        follow_wait(map, at, cutoff_ns);
}

static int gravity(const struct sw_wait_map *map, uint32_t at)
{
    static const int of_role[] = {[SW_ROLE_BYSTANDER] = 0, [SW_ROLE_BLOCKED] = 1, [SW_ROLE_CULPRIT] = 2};
    return at == SW_NOWHERE ? 0 : of_role[node_at(map, at)->role];
}

static void rank_those_in_the_way(struct sw_wait_map *map, struct sw_vertex *thing)
{
    for (uint32_t i = 0; i < thing->edge_count; i++) {
        uint32_t at = in_the_way(map, thing, i);
        sw_vertex_at(map, at)->in_the_way = true;
        if (gravity(map, at) > gravity(map, thing->worst[0])) {
            thing->worst[1] = thing->worst[0];
            thing->worst[0] = at;
        } else if (at != thing->worst[0] && gravity(map, at) > gravity(map, thing->worst[1])) {
            thing->worst[1] = at;
        }
    }
}

static void assign_roles(struct sw_wait_map *map)
{
    sw_find_deadlocks(node_at(map, 0), sw_vertex_count(map),
                      SW_VECTOR_ITEMS(&map->edges, struct sw_wait_edge),
                      SW_VECTOR_COUNT(&map->edges, struct sw_wait_edge));
    for (uint32_t at = 0; at < sw_vertex_count(map); at++) {
        struct sw_vertex *vertex = sw_vertex_at(map, at);
        vertex->role = node_at(map, at)->role;
        const struct sw_vertex *target =
            vertex->target != SW_NOWHERE ? sw_vertex_at(map, vertex->target) : NULL;
        /* The first waiter for an orphaned lock is the culprit in its holder's place. */
        if (target && target->orphan && target->first_waiter == at)
            vertex->role = SW_ROLE_CULPRIT;
        if (!vertex->thread && vertex->role != SW_ROLE_BYSTANDER)
            rank_those_in_the_way(map, vertex);
    }
}

void sw_wait_map_build(struct sw_wait_map *map, uint64_t cutoff_ns)
{
    *map = (struct sw_wait_map){0};
    if (!sw_holders_gather(&map->holders))
        return;
    add_waiters(map, false, cutoff_ns);
    add_waiters(map, true, cutoff_ns);
    if (sw_vertex_count(map))
        assign_roles(map);
}

void sw_wait_map_free(struct sw_wait_map *map)
{
    sw_holders_free(&map->holders);
    sw_vector_free(&map->vertices);
    sw_vector_free(&map->nodes);
    sw_vector_free(&map->edges);
}

const struct sw_thread *sw_wait_map_owner(const struct sw_wait_map *map, const struct sw_vertex *waiter)
{
    const struct sw_vertex *thing = sw_vertex_at(map, waiter->target);
    if (thing->orphan || thing->worst[0] == SW_NOWHERE)
        return NULL;
    bool another = sw_vertex_at(map, thing->worst[0]) == waiter &&
                   gravity(map, thing->worst[1]) == gravity(map, thing->worst[0]);
    return sw_vertex_at(map, thing->worst[another])->thread;
}
