#include "agent/watch/rules/deadlock.h"

#include "agent/watch/cases/cases.h"
#include "agent/watch/cpu/messages.h"
#include "agent/watch/cpu/threads.h"
#include "agent/watch/inspect/blocked.h"
#include "agent/watch/locks/wait_map.h"
#include "agent/watch/record/writer.h"

#define MAX_UPDATE_GAP (60 * SW_SECOND)
#define MAX_REST (10 * SW_SECOND)

struct sw_deadlocked sw_deadlocked;

/* Sums over the threads, which are equal only for the same threads in the same waits. */
struct fingerprint {
    uint64_t culprits, stuck;
};

struct deadlock {
    struct fingerprint seen, reported;
    struct sw_deadlocked counts;
    uint64_t long_waits; /* their fingerprint when they were last studied */
    uint64_t rest_if_changed_ns, rest_if_same_ns;
    uint64_t update_gap_ns, next_update_ns;
};

static uint64_t hash_wait(const struct sw_thread *thread, const struct sw_wait *wait)
{
    return sw_mix(sw_mix(wait->identity) + thread->watch.birth);
}

/* Makes no system call. Returns the fingerprint of the long waits, or 0 if they cannot hold a deadlock:
 * conditions alone make no cycle. */
static uint64_t glance(uint64_t now, uint64_t cutoff_ns, uint64_t *longest_ns)
{
    uint64_t fingerprint = 0, orphans = sw_orphans_count();
    bool suspicious = orphans;
    SW_EACH_THREAD(thread) {
        struct sw_wait wait;
        if (!sw_thread_known(thread) || !sw_wait_of(thread, &wait) || !sw_wait_has_owner(wait.kind) ||
            wait.since_ns > now)
            continue;
        if (SW_IS_LOCK_WAIT(wait.kind))
            *longest_ns = SW_MAX(*longest_ns, now - wait.since_ns);
        if (wait.since_ns <= cutoff_ns) {
            fingerprint += hash_wait(thread, &wait);
            suspicious |= SW_IS_LOCK_WAIT(wait.kind) || wait.kind == SW_WAIT_JOIN;
        }
    }
    return suspicious && fingerprint ? fingerprint + orphans : 0;
}

/* Also counts the stuck threads, and finds when the last of the culprits began to wait. */
static struct fingerprint fingerprint_of(const struct sw_wait_map *map, struct sw_deadlocked *counts,
                                         uint64_t *began_ns)
{
    struct fingerprint fingerprint = {0, 0};
    *counts = (struct sw_deadlocked){0, 0};
    for (uint32_t at = 0; at < sw_vertex_count(map); at++) {
        const struct sw_vertex *waiter = sw_vertex_at(map, at);
        if (!waiter->thread || waiter->role == SW_ROLE_BYSTANDER)
            continue;
        fingerprint.stuck += hash_wait(waiter->thread, &waiter->wait);
        counts->threads++;
        counts->spinning += waiter->wait.kind == SW_WAIT_SPIN_LOCK;
        if (waiter->role == SW_ROLE_CULPRIT) {
            fingerprint.culprits += hash_wait(waiter->thread, &waiter->wait);
            *began_ns = SW_MAX(*began_ns, waiter->wait.since_ns);
        }
    }
    return fingerprint;
}

static void describe_wait(struct sw_thread_state_row *row, const struct sw_wait_map *map,
                          const struct sw_vertex *waiter)
{
    const struct sw_orphan *orphan = sw_vertex_at(map, waiter->target)->orphan;
    const struct sw_thread *owner = sw_wait_map_owner(map, waiter);
    row->role = (uint8_t)waiter->role;
    row->wait_kind = (uint8_t)waiter->wait.kind;
    row->object = sw_write_object(waiter->wait.object);
    row->flags = (uint16_t)(waiter->wait.since_is_exact ? 0 : SW_STATE_WAITED_AT_LEAST);
    if (orphan) {
        row->owner = (uint32_t)orphan->tid;
        row->flags = (uint16_t)(row->flags | SW_STATE_OWNER_GONE);
    } else if (owner) {
        row->owner = (uint32_t)owner->watch.tid;
    }
}

/* A thread that only joins a stuck one is not itself a sign of trouble. */
static bool is_worth_listing(const struct sw_vertex *waiter)
{
    return waiter->role == SW_ROLE_CULPRIT || waiter->in_the_way ||
           (waiter->role == SW_ROLE_BLOCKED && waiter->wait.kind != SW_WAIT_JOIN);
}

/* Besides the stuck threads: the other readers of their locks, and the holders that are gone. */
static void write_evidence(const struct sw_case *self, const struct sw_wait_map *map, uint64_t now)
{
    static struct sw_backtrace trace;
    struct sw_wait_evidence evidence = {0};
    sw_messages_collect();
    for (uint32_t at = 0; at < sw_vertex_count(map); at++) {
        const struct sw_vertex *vertex = sw_vertex_at(map, at);
        if (vertex->orphan)
            sw_evidence_add_orphan(&evidence, vertex->orphan);
        if (!vertex->thread || !is_worth_listing(vertex))
            continue;
        struct sw_thread_state_row row = sw_thread_state(vertex->thread);
        if (vertex->role != SW_ROLE_BYSTANDER) {
            sw_wait_trace(vertex->thread, &vertex->wait, &trace);
            describe_wait(&row, map, vertex);
            row.waited_ns = now - (vertex->wait.since_ns ? vertex->wait.since_ns : self->head.began_ns);
        } else if (!sw_blocked_trace(vertex->thread, &trace)) {
            trace.count = 0;
        }
        sw_evidence_add_thread(&evidence, row, vertex->thread, &trace);
    }
    sw_evidence_write(&evidence, self->number);
}

/* No cooldown hides a deadlock. Its report follows the threads that join it, ever more slowly. Returns
 * whether there is more to do at the next look. */
static bool judge_map(struct sw_case *self, const struct sw_wait_map *map, uint64_t now)
{
    struct deadlock *deadlock = self->state;
    uint64_t began_ns = 0;
    struct fingerprint fingerprint = fingerprint_of(map, &deadlock->counts, &began_ns);
    bool confirmed = fingerprint.culprits == deadlock->seen.culprits;
    deadlock->seen = fingerprint;
    self->rising = fingerprint.culprits;

    if (confirmed && !fingerprint.culprits) {
        sw_case_close(self, SW_PHASE_ENDED);
        *deadlock = (struct deadlock){0};
    } else if (confirmed &&
               (fingerprint.culprits != deadlock->reported.culprits ||
                (fingerprint.stuck != deadlock->reported.stuck && now >= deadlock->next_update_ns))) {
        sw_case_open(self, SW_COUNTER_NONE, began_ns ? began_ns : now);
        write_evidence(self, map, now);
        sw_case_report(self, 0);
        deadlock->reported = fingerprint;
        deadlock->update_gap_ns = SW_MIN(2 * deadlock->update_gap_ns + SW_SECOND / 2, MAX_UPDATE_GAP);
        deadlock->next_update_ns = now + deadlock->update_gap_ns;
    }
    return !confirmed;
}

/* Waits that were studied before can only have become a deadlock through one that no hook marked. */
static void study(struct sw_case *self, uint64_t long_waits, uint64_t cutoff_ns, uint64_t now)
{
    struct deadlock *deadlock = self->state;
    struct sw_wait_map map = {0};
    if (long_waits)
        sw_wait_map_build(&map, cutoff_ns);
    uint64_t cost_ns = sw_now() - now;
    bool unsettled = judge_map(self, &map, now);
    sw_wait_map_free(&map);
    deadlock->long_waits = long_waits;
    deadlock->rest_if_changed_ns = unsettled ? 0 : now + SW_MIN(20 * cost_ns, SW_SECOND / 2);
    deadlock->rest_if_same_ns = unsettled ? 0 : now + SW_MIN(SW_SECOND / 2 + 500 * cost_ns, MAX_REST);
}

static void look(struct sw_case *self, uint64_t now)
{
    struct deadlock *deadlock = self->state;
    uint64_t after = sw_agent.settings.deadlock_after, cutoff_ns = now - SW_MIN(now, after), longest_ns = 0;
    uint64_t long_waits = glance(now, cutoff_ns, &longest_ns);
    self->threshold = (double)after;
    self->value = (double)longest_ns;
    if ((long_waits || self->rising || self->ongoing) &&
        now >=
            (long_waits == deadlock->long_waits ? deadlock->rest_if_same_ns : deadlock->rest_if_changed_ns))
        study(self, long_waits, cutoff_ns, now);
    sw_deadlocked = deadlock->counts;
}

/* A program may get unstuck and end between two looks. */
static void finish(struct sw_case *self, const struct sw_reading *last)
{
    uint64_t longest_ns = 0;
    if (self->ongoing && !glance(last->time_ns, last->time_ns, &longest_ns))
        sw_case_close(self, SW_PHASE_ENDED);
}

const struct sw_rule sw_rule_deadlock = {
    .state_size = sizeof(struct deadlock),
    .unit = SW_UNIT_NS,
    .look = look,
    .finish = finish,
};
