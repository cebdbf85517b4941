#include "agent/watch/cases.h"
#include "agent/watch/mail.h"
#include "agent/watch/threads.h"
#include "agent/watch/waits.h"
#include "agent/watch/writer.h"
#include "analyzers/detect/wait_graph.h"

#define LONGEST_UPDATE_GAP (60 * SW_SECOND)

struct waiter {
    struct sw_thread *thread;
    struct sw_wait wait; /* of kind SW_WAIT_NONE for an owner that does not wait */
    int owner_tid;
};

struct graph {
    struct sw_buffer waiters, nodes, edges; /* the first two run in step */
};

/* Sums over the threads, which are equal only for the same threads in the same waits. */
struct fingerprint {
    uint64_t culprits, stuck;
};

struct deadlock {
    struct fingerprint seen, reported;
    uint64_t update_gap_ns, next_update_ns;
};

static uint32_t node_of(struct graph *graph, struct sw_thread *thread)
{
    size_t count = SW_BUFFER_COUNT(&graph->waiters, struct waiter);
    uint32_t at = thread->watch.graph_position;
    if (at < count && SW_BUFFER_ITEMS(&graph->waiters, struct waiter)[at].thread == thread)
        return at;
    struct waiter *waiter = SW_BUFFER_ADD(&graph->nodes, struct sw_wait_node)
                                ? SW_BUFFER_ADD(&graph->waiters, struct waiter)
                                : NULL;
    if (!waiter)
        return UINT32_MAX;
    waiter->thread = thread;
    return thread->watch.graph_position = (uint32_t)count;
}

static void follow_wait(struct graph *graph, uint32_t at, uint64_t now)
{
    struct waiter *waiter = &SW_BUFFER_ITEMS(&graph->waiters, struct waiter)[at];
    struct sw_wait wait;
    if (!sw_wait_of_suspect(waiter->thread, &wait) || wait.kind != SW_WAIT_MUTEX ||
        wait.since_ns + sw_agent.settings.deadlock_after > now)
        return;
    struct sw_thread *owner = sw_mutex_owner(wait.object);
    if (!owner)
        return;
    waiter->wait = wait;
    waiter->owner_tid = owner->watch.tid;
    uint32_t owner_at = node_of(graph, owner);
    struct sw_wait_edge *edge =
        owner_at != UINT32_MAX ? SW_BUFFER_ADD(&graph->edges, struct sw_wait_edge) : NULL;
    if (edge)
        *edge = (struct sw_wait_edge){.waiter = at, .owner = owner_at};
}

/* Returns the longest wait for a lock. Only those that are long enough, and their owners, are in the graph.
 */
static uint64_t build(struct graph *graph, uint64_t now)
{
    uint64_t longest = 0;
    SW_EACH_THREAD(thread) {
        struct sw_wait wait;
        if (!sw_thread_known(thread) || !sw_wait_of(thread, &wait) || wait.kind != SW_WAIT_MUTEX ||
            wait.since_ns > now)
            continue;
        longest = SW_MAX(longest, now - wait.since_ns);
        if (now - wait.since_ns >= sw_agent.settings.deadlock_after)
            node_of(graph, thread);
    }
    for (uint32_t at = 0; at < SW_BUFFER_COUNT(&graph->waiters, struct waiter); at++)
        follow_wait(graph, at, now);
    sw_find_deadlocks(SW_BUFFER_ITEMS(&graph->nodes, struct sw_wait_node),
                      SW_BUFFER_COUNT(&graph->waiters, struct waiter),
                      SW_BUFFER_ITEMS(&graph->edges, struct sw_wait_edge),
                      SW_BUFFER_COUNT(&graph->edges, struct sw_wait_edge));
    return longest;
}

static enum sw_thread_role role_at(const struct graph *graph, size_t at)
{
    return SW_BUFFER_ITEMS(&graph->nodes, struct sw_wait_node)[at].role;
}

/* Also finds when the last of the culprits began to wait. */
static struct fingerprint fingerprint_of(const struct graph *graph, uint64_t *began_ns)
{
    struct fingerprint print = {0, 0};
    for (size_t at = 0; at < SW_BUFFER_COUNT(&graph->waiters, struct waiter); at++) {
        const struct waiter *waiter = &SW_BUFFER_ITEMS(&graph->waiters, struct waiter)[at];
        uint64_t hash = sw_mix(sw_mix(waiter->wait.identity) + waiter->thread->watch.birth);
        print.stuck += role_at(graph, at) != SW_ROLE_BYSTANDER ? hash : 0;
        if (role_at(graph, at) == SW_ROLE_CULPRIT) {
            print.culprits += hash;
            *began_ns = SW_MAX(*began_ns, waiter->wait.since_ns);
        }
    }
    return print;
}

static void write_evidence(const struct sw_case *self, const struct graph *graph, uint64_t now)
{
    static struct sw_trace trace;
    struct sw_buffer states = {0}, held = {0};
    sw_mail_collect();
    for (size_t at = 0; at < SW_BUFFER_COUNT(&graph->waiters, struct waiter); at++) {
        const struct waiter *waiter = &SW_BUFFER_ITEMS(&graph->waiters, struct waiter)[at];
        struct sw_thread_state_row *row = role_at(graph, at) != SW_ROLE_BYSTANDER
                                              ? SW_BUFFER_ADD(&states, struct sw_thread_state_row)
                                              : NULL;
        if (!row)
            continue;
        sw_wait_trace(waiter->thread, &waiter->wait, &trace);
        *row = sw_thread_state(waiter->thread);
        row->stack = sw_write_stack(trace.frames, trace.count, trace.flags);
        row->role = (uint8_t)role_at(graph, at);
        row->wait_kind = (uint8_t)waiter->wait.kind;
        row->owner = (uint32_t)waiter->owner_tid;
        row->object = sw_write_object(waiter->wait.object);
        row->waited_ns = now - (waiter->wait.since_ns ? waiter->wait.since_ns : self->head.began_ns);
        row->flags = (uint16_t)(waiter->wait.since_is_exact ? 0 : SW_STATE_WAITED_AT_LEAST);
        sw_list_held_locks(waiter->thread, &trace, &held);
    }
    sw_write_record(SW_RECORD_THREAD_STATES, self->number, NULL, states.bytes,
                    SW_BUFFER_COUNT(&states, struct sw_thread_state_row));
    sw_write_record(SW_RECORD_HELD_LOCKS, self->number, NULL, held.bytes,
                    SW_BUFFER_COUNT(&held, struct sw_held_lock_row));
    sw_buffer_free(&states);
    sw_buffer_free(&held);
}

/* A deadlock does not end, so no cooldown hides it. Its report follows the threads that join it, ever more
 * slowly. */
static void look(struct sw_case *self, uint64_t now)
{
    struct deadlock *deadlock = self->state;
    struct graph graph = {0};
    uint64_t began_ns = 0;
    self->threshold = (double)sw_agent.settings.deadlock_after;
    self->value = (double)build(&graph, now);
    struct fingerprint print = fingerprint_of(&graph, &began_ns);
    self->rising = print.culprits;

    if (!print.culprits && !deadlock->seen.culprits) {
        sw_case_close(self, SW_PHASE_ENDED);
        *deadlock = (struct deadlock){0};
    } else if (print.culprits == deadlock->seen.culprits && print.stuck != deadlock->reported.stuck &&
               (print.culprits != deadlock->reported.culprits || now >= deadlock->next_update_ns)) {
        sw_case_open(self, SW_COUNTER_NONE, began_ns);
        write_evidence(self, &graph, now);
        sw_case_report(self, 0);
        deadlock->reported = print;
        deadlock->update_gap_ns = SW_MIN(2 * deadlock->update_gap_ns + SW_SECOND / 2, LONGEST_UPDATE_GAP);
        deadlock->next_update_ns = now + deadlock->update_gap_ns;
    }
    deadlock->seen = print;
    sw_buffer_free(&graph.waiters);
    sw_buffer_free(&graph.nodes);
    sw_buffer_free(&graph.edges);
}

const struct sw_rule sw_rule_deadlock = {
    .state_size = sizeof(struct deadlock),
    .unit = SW_UNIT_NS,
    .look = look,
};
