#include "agent/core/locks/lock_orders.h"

#include <string.h>
#include <sys/prctl.h>

#include "agent/core/base/ordered_queue.h"
#include "agent/core/base/pages.h"
#include "agent/core/stacks/capture.h"

#define SLOTS 1024U
#define REFILL 16U
#define THREADS_A_CHAIN 3U

/* Races here cost only a chain reported twice, or by one thread fewer. */
struct reporters {
    uint32_t check, births[THREADS_A_CHAIN];
};

struct exchange {
    struct sw_ordered_queue queue;
    _Atomic uint32_t first_birth, middles; /* locks that have been both outside and inside another */
    atomic_bool several_threads;
    _Atomic uint8_t roles[4096];
    struct reporters reporters[1024];
    _Atomic uint64_t stamps[SLOTS];
    struct sw_chain chains[SLOTS];
};
enum { OUTSIDE = 1, INSIDE = 2 };

static _Atomic(void *) shared;
static _Atomic uint64_t lost;

static bool has_new_lock(const struct sw_chain *chain)
{
    for (uint32_t i = 0; i < chain->length; i++)
        if (chain->links[i].is_new)
            return true;
    return false;
}

/* Reports of one chain from a few threads are enough, however many threads come and go. */
static uint32_t *place_among_reporters(struct exchange *exchange, const struct sw_chain *chain)
{
    uint64_t hash = has_new_lock(chain);
    for (uint32_t i = 0; i < chain->length; i++)
        hash = sw_mix(sw_mix(hash + chain->links[i].life) + (chain->links[i].held.lock & ~SW_HELD_HAS_STACK));
    struct reporters *reporters = &exchange->reporters[hash % SW_COUNT_OF(exchange->reporters)];
    if (reporters->check != hash >> 32)
        *reporters = (struct reporters){.check = (uint32_t)(hash >> 32)};
    for (unsigned i = 0; i < THREADS_A_CHAIN && reporters->births[i] != chain->birth; i++)
        if (!reporters->births[i])
            return &reporters->births[i];
    return NULL;
}

static void note_roles(struct exchange *exchange, const struct sw_chain *chain)
{
    uint32_t first = 0;
    if (!atomic_compare_exchange_strong(&exchange->first_birth, &first, chain->birth) &&
        first != chain->birth)
        exchange->several_threads = true;
    for (uint32_t i = 0; i < chain->length; i++) {
        uint8_t role = i + 1 == chain->length ? INSIDE : OUTSIDE;
        _Atomic uint8_t *roles = &exchange->roles[sw_mix(chain->links[i].life) % sizeof exchange->roles];
        exchange->middles += atomic_fetch_or(roles, role) == (role ^ (INSIDE | OUTSIDE));
    }
}

static bool publish(struct exchange *exchange, struct sw_thread *self, struct sw_chain *chain)
{
    /* Spares the stack walk while the queue is full. */
    if ((int64_t)(exchange->queue.claimed - exchange->queue.taken) >= SLOTS)
        return false;
    struct sw_held *last = &chain->links[chain->length - 1].held;
    uint32_t stack = last->lock & SW_HELD_HAS_STACK ? 0 : sw_capture_stack(self, &last->caller);
    if (stack) {
        last->lock |= SW_HELD_HAS_STACK;
        last->caller.bp = stack;
    }
    SW_SYSCALL(prctl, PR_GET_NAME, chain->name);
    uint64_t at;
    if (!sw_ordered_claim(&exchange->queue, SLOTS, &at))
        return false;
    exchange->chains[at % SLOTS] = *chain;
    sw_ordered_publish(&exchange->stamps[at % SLOTS], at);
    note_roles(exchange, chain);
    return true;
}

/* A lock that comes round to the same chain again is no longer being set up. */
static void establish(struct sw_chain *chain)
{
    for (struct sw_chain_link *link = chain->links; link < chain->links + chain->length; link++) {
        if (link->is_new)
            sw_lock_note_established(SW_HELD_ADDRESS(link->held.lock));
        link->is_new = false;
    }
}

enum outcome { DROPPED, REPORTED, REPORTED_AS_NEW /* and is to be reported again if it recurs */ };

static SW_OUT_OF_LINE enum outcome report(struct sw_thread *self, const struct sw_held *taken)
{
    struct sw_chain chain = {
        .birth = self->birth, .tid = (uint32_t)self->tid, .length = self->held_count + 1};
    struct exchange *exchange = sw_pages_once(&shared, sizeof *exchange);
    if (!exchange || chain.length > SW_MAX_CHAIN_LENGTH)
        return DROPPED;
    for (uint32_t i = 0; i < chain.length; i++) {
        const struct sw_held *held = i + 1 == chain.length ? taken : &self->held[i];
        uintptr_t address = SW_HELD_ADDRESS(held->lock);
        bool has_owner = sw_held_kind(held->lock) != SW_WAIT_ONCE && !sw_lock_is_handed_over(address);
        bool is_new = has_owner && sw_lock_note_user(address, self->birth) && !sw_lock_is_static(address);
        chain.links[i] = (struct sw_chain_link){has_owner ? sw_lock_life(address) : 0, *held, is_new};
    }
    if (!chain.links[chain.length - 1].life)
        return REPORTED;
    uint32_t *reporter = place_among_reporters(exchange, &chain);
    if (!reporter && has_new_lock(&chain)) {
        establish(&chain);
        reporter = place_among_reporters(exchange, &chain);
    }
    if (!reporter)
        return REPORTED;
    if (!publish(exchange, self, &chain))
        return DROPPED;
    *reporter = chain.birth;
    return has_new_lock(&chain) ? REPORTED_AS_NEW : REPORTED;
}

void sw_chain_report(struct sw_thread *self, const struct sw_held *taken)
{
    uintptr_t tagged = taken->lock & ~SW_HELD_HAS_STACK;
    if (sw_chain_is_settled(self, self->held_count, tagged, taken->caller.pc) || !sw_enter())
        return;
    sw_locks_verify(self);
    uint64_t hash = sw_chain_hash(self, self->held_count, tagged);
    uint8_t *spent = sw_chain_spent_at(self, taken->caller.pc);
    SW_POKE(*spent, (uint8_t)(SW_PEEK(*spent) + 1));
    enum outcome outcome = self->held_count ? report(self, taken) : REPORTED;
    if (outcome == REPORTED)
        self->chains.reported[hash >> (64 - SW_CHAIN_CACHE_BITS)] = hash;
    else if (outcome == DROPPED)
        self->chains.dropped++;
    sw_leave(self);
}

bool sw_chains_may_invert(void)
{
    struct exchange *exchange = shared;
    return exchange && exchange->several_threads && exchange->middles >= 2;
}

/* The parent's exchange stays mapped: the fork may have come from a signal handler that interrupted its use.
 */
void sw_chains_forked(void)
{
    shared = NULL;
    sw_lock_epoch++;
}

static void renew_budgets(void)
{
    SW_EACH_THREAD(thread)
        for (size_t i = 0; i < sizeof thread->chains.spent; i++) {
            unsigned spent = SW_PEEK(thread->chains.spent[i]);
            if (spent)
                SW_POKE(thread->chains.spent[i], (uint8_t)(spent - SW_MIN(spent, REFILL)));
        }
}

void sw_chains_drain(void (*receive)(const struct sw_chain *chain, void *context), void *context)
{
    struct exchange *exchange = shared;
    if (!exchange)
        return;
    uint64_t end = exchange->queue.claimed;
    for (uint64_t at = exchange->queue.taken;
         at < end && sw_ordered_is_published(&exchange->stamps[at % SLOTS], at); at++) {
        receive(&exchange->chains[at % SLOTS], context);
        exchange->queue.taken = at + 1;
    }
    renew_budgets();
}

void sw_chains_forget(void)
{
    struct exchange *exchange = shared;
    if (exchange)
        memset(exchange->reporters, 0, sizeof exchange->reporters);
    sw_lock_epoch++;
}

void sw_chains_count_lost(uint64_t count)
{
    lost += count;
}

uint64_t sw_chains_lost(void)
{
    uint64_t total = lost + sw_lock_lives_evicted;
    SW_EACH_THREAD(thread)
        total += SW_PEEK(thread->chains.dropped);
    return total;
}
