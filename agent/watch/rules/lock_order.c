#include <string.h>

#include "agent/core/base/pages.h"
#include "agent/core/locks/lock_orders.h"
#include "agent/core/stacks/stacks.h"
#include "agent/watch/cases/cases.h"
#include "agent/watch/cpu/messages.h"
#include "agent/watch/inspect/host.h"
#include "agent/watch/locks/waits.h"
#include "agent/watch/record/writer.h"
#include "analyzers/detect/order_graph.h"

#define MAX_INVERSIONS 16U
#define SEARCH_STEPS 1000U
/* Threads that are about to deadlock get this long to do so, and are then reported as that alone. */
#define GRACE (500 * SW_MILLISECOND)

_Static_assert(SW_MAX_CHAIN_LENGTH - 1 <= SW_MAX_GUARDS, "an order has room for all that was held");

struct place {
    uintptr_t lock;
    uint64_t frame; /* the direct caller */
    uint32_t stack; /* 0 if only the direct caller is known */
    enum sw_wait_kind kind;
};

struct witness {
    struct place held, taken;
    uint32_t tid;
    char name[SW_THREAD_NAME_SIZE];
};

struct inversion {
    uint64_t found_ns, places, locks; /* `places` and `locks` are hashes of sets */
    uint64_t notice_places;           /* the `places` of the notice that this one replaced, or 0 */
    uint32_t length;
    uint32_t number; /* of its incident, once it has been reported */
    bool settled, unshared;
    struct witness witnesses[SW_MAX_INVERSION_LENGTH];
};

struct history {
    struct sw_order_graph graph;
    struct witness witnesses[SW_MAX_ORDER_EDGES]; /* at the indexes of the graph's orders */
    struct inversion inversions[MAX_INVERSIONS];
    uint32_t inversion_count;
};

struct lock_order {
    struct history *history; /* NULL until locks are nested */
};

static struct place place_of(const struct sw_held *held)
{
    uint32_t stack = held->lock & SW_HELD_HAS_STACK ? sw_stack_settled((uint32_t)held->caller.bp) : 0;
    return (struct place){SW_HELD_ADDRESS(held->lock), sw_module_frame(held->caller.pc - 1), stack,
                          sw_held_kind(held->lock)};
}

static uint64_t hash_of_place(const struct witness *witness)
{
    return sw_mix(witness->taken.stack ? witness->taken.stack : witness->taken.frame);
}

static void keep_if_new(struct history *history, const struct sw_inversion *cycle)
{
    struct inversion found = {.found_ns = sw_now(), .length = cycle->length, .unshared = cycle->unshared};
    for (uint32_t i = 0; i < cycle->length; i++) {
        const struct witness *witness = &history->witnesses[cycle->orders[i]];
        uint32_t same = 0;
        found.witnesses[i] = *witness;
        while (hash_of_place(&found.witnesses[same]) != hash_of_place(witness))
            same++;
        found.places += same == i ? hash_of_place(witness) : 0;
        found.locks += sw_mix(history->graph.orders[cycle->orders[i]].held.id);
    }
    struct inversion *spare = NULL;
    for (struct inversion *known = history->inversions;
         known < history->inversions + history->inversion_count; known++) {
        bool gives_way = known->unshared && !found.unshared;
        if (known->places == found.places || known->locks == found.locks ||
            (found.unshared && known->notice_places == found.places)) {
            found.notice_places = known->places;
            found.number = known->number;
            if (gives_way)
                *known = found;
            return;
        }
        spare = gives_way ? known : spare;
    }
    if (history->inversion_count < MAX_INVERSIONS)
        spare = &history->inversions[history->inversion_count++];
    if (spare)
        *spare = found;
    else
        sw_chains_count_lost(1);
}

/* Orders of locks that are gone go first. If that is not enough, the rest are learnt afresh. */
static void make_room(struct history *history)
{
    struct sw_order_graph *graph = &history->graph;
    sw_order_graph_clear(graph);
    for (uint32_t i = 0; i < SW_MAX_ORDER_EDGES; i++)
        if (sw_lock_lives_on(graph->orders[i].held.id) && sw_lock_lives_on(graph->orders[i].taken.id)) {
            history->witnesses[graph->count] = history->witnesses[i];
            sw_order_graph_add(graph, &graph->orders[i]);
        }
    if (graph->count > SW_MAX_ORDER_EDGES * 3 / 4) {
        sw_chains_count_lost(graph->count);
        sw_order_graph_clear(graph);
        sw_chains_forget();
    }
}

static struct sw_order_lock lock_of(const struct sw_chain_link *link, uint64_t id)
{
    return (struct sw_order_lock){id, sw_held_kind(link->held.lock) == SW_WAIT_READ_LOCK, link->is_new};
}

static void add_order(struct history *history, const struct sw_chain *chain, const struct sw_chain_link *held)
{
    const struct sw_chain_link *taken = &chain->links[chain->length - 1];
    struct sw_order_edge order = {
        .held = lock_of(held, held->life), .taken = lock_of(taken, taken->life), .thread = chain->birth};
    for (const struct sw_chain_link *link = chain->links; link < taken; link++)
        order.guards[order.guard_count++] = lock_of(link, SW_HELD_ADDRESS(link->held.lock));
    if (history->graph.count == SW_MAX_ORDER_EDGES)
        make_room(history);
    struct witness *witness = &history->witnesses[history->graph.count];
    *witness =
        (struct witness){.held = place_of(&held->held), .taken = place_of(&taken->held), .tid = chain->tid};
    memcpy(witness->name, chain->name, sizeof witness->name);
    sw_order_graph_add(&history->graph, &order);

    struct sw_inversion cycle;
    if (sw_order_graph_find(&history->graph, SEARCH_STEPS, &cycle))
        keep_if_new(history, &cycle);
    sw_chains_count_lost(history->graph.abandoned);
    history->graph.abandoned = 0;
}

static void receive(const struct sw_chain *chain, void *context)
{
    struct lock_order *state = context;
    if (!state->history && !(state->history = sw_pages_map(sizeof *state->history))) {
        sw_chains_count_lost(1);
        return;
    }
    /* The chain's stacks were queued before the chain was. */
    sw_messages_collect();
    const struct sw_chain_link *taken = &chain->links[chain->length - 1];
    for (const struct sw_chain_link *held = chain->links; held < taken; held++)
        if (held->life && held->life != taken->life)
            add_order(state->history, chain, held);
}

static bool involves(const struct inversion *inversion, uintptr_t lock)
{
    for (uint32_t i = 0; i < inversion->length; i++)
        if (inversion->witnesses[i].held.lock == lock)
            return true;
    return false;
}

/* The longest that a thread which holds one of the cycle's locks has now waited for another. */
static uint64_t stuck_for(const struct inversion *inversion, uint64_t now)
{
    uint64_t longest = 0;
    SW_EACH_THREAD(thread) {
        struct sw_wait wait;
        if (!sw_thread_running(thread) || !sw_wait_of(thread, &wait) || !SW_IS_LOCK_WAIT(wait.kind) ||
            wait.since_ns > now || !involves(inversion, wait.object))
            continue;
        for (uint32_t i = SW_PEEK(thread->held_count); i-- > 0;)
            if (involves(inversion, SW_HELD_ADDRESS(thread->held[i].lock)))
                longest = SW_MAX(longest, now - wait.since_ns);
    }
    return longest;
}

static uint32_t write_place(const struct place *place)
{
    return place->stack ? sw_write_interned_stack(place->stack)
                        : sw_write_stack(&place->frame, 1, SW_STACK_CUT);
}

/* The evidence shows the deadlock that could happen. Each inversion is an incident, whatever the cooldown. */
static void report(struct sw_case *self, struct inversion *inversion)
{
    struct sw_thread_state_row states[SW_MAX_INVERSION_LENGTH];
    struct sw_held_lock_row held[SW_MAX_INVERSION_LENGTH];
    /* A notice that has become a problem is captured again under its number. */
    self->ongoing = inversion->number;
    self->number = inversion->number;
    self->head.began_ns = inversion->found_ns;
    self->head.notice = SW_NOTICE_NONE;
    self->is_among_notices = inversion->number;
    self->is_recorded = false;
    sw_case_open(self, SW_COUNTER_NONE, inversion->found_ns);
    sw_case_classify(self, inversion->unshared ? SW_NOTICE_UNSHARED_LOCK : SW_NOTICE_NONE);
    inversion->number = self->number;
    for (uint32_t i = 0; i < inversion->length; i++) {
        const struct witness *witness = &inversion->witnesses[i];
        states[i] =
            (struct sw_thread_state_row){.stack = write_place(&witness->taken),
                                         .tid = witness->tid,
                                         .role = SW_ROLE_CULPRIT,
                                         .wait_kind = (uint8_t)witness->taken.kind,
                                         .owner = inversion->witnesses[(i + 1) % inversion->length].tid,
                                         .object = sw_write_object(witness->taken.lock)};
        memcpy(states[i].name, witness->name, sizeof witness->name);
        held[i] =
            (struct sw_held_lock_row){.stack = write_place(&witness->held),
                                      .tid = witness->tid,
                                      .object = sw_write_object(witness->held.lock),
                                      .wait_kind = (uint8_t)witness->held.kind,
                                      .flags = (uint8_t)(witness->held.stack ? 0 : SW_HELD_CALLER_ONLY)};
    }
    sw_write_record(SW_RECORD_THREAD_STATES, self->number, NULL, states, inversion->length);
    sw_write_record(SW_RECORD_HELD_LOCKS, self->number, NULL, held, inversion->length);
    sw_case_report(self, 0);
    sw_case_close(self, SW_PHASE_ENDED);
}

static void review(struct sw_case *self, bool ending)
{
    struct lock_order *state = self->state;
    sw_chains_drain(receive, state);
    uint64_t now = sw_now(), deadlock_after = sw_agent.settings.deadlock_after;
    for (uint32_t i = 0; state->history && i < state->history->inversion_count; i++) {
        struct inversion *inversion = &state->history->inversions[i];
        if (inversion->settled || (!ending && now < inversion->found_ns + GRACE))
            continue;
        uint64_t stuck =
            sw_agent.settings.kinds[SW_INCIDENT_DEADLOCK].enabled ? stuck_for(inversion, now) : 0;
        if (stuck >= (ending ? deadlock_after : SW_MIN(deadlock_after, GRACE / 10)))
            continue;
        inversion->settled = true;
        report(self, inversion);
    }
}

static void look(struct sw_case *self, uint64_t now)
{
    (void)now;
    review(self, false);
}

static void finish(struct sw_case *self, const struct sw_reading *last)
{
    (void)last;
    review(self, true);
}

const struct sw_rule sw_rule_lock_order = {
    .state_size = sizeof(struct lock_order),
    .unit = SW_UNIT_COUNT,
    .look = look,
    .finish = finish,
};
