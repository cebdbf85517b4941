#include "agent/core/locks/lock_tally.h"

#include "agent/abi/events.h"
#include "agent/core/base/pages.h"

#define CELLS 8192U
/* The rest is for sums over threads, so that many threads cannot crowd anything out. */
#define MAX_THREAD_CELLS 3072U
#define METERS 8192U
#define MAX_PROBES 32U
#define WAITER_BITS 16
#define MAX_NAPS 100

struct cell {
    _Atomic uint64_t hash;
    struct sw_lock_sum sum;
};

/* Hooks add to one bank while the watcher empties the other. */
struct bank {
    _Atomic uint32_t writers, thread_cells;
    atomic_bool used;
    struct cell cells[CELLS];
};

unsigned sw_lock_tallying;
uint64_t sw_lock_waits_from_ns;
/* Each is mapped when first needed, since even untouched pages count against the program's limits. */
static _Atomic(void *) banks_mapping, meters_mapping;
static _Atomic unsigned open_bank;
static _Atomic uint64_t capture_began_ns;

static struct bank *banks(void)
{
    return atomic_load_explicit(&banks_mapping, memory_order_acquire);
}

static bool map_banks(void)
{
    return sw_pages_once(&banks_mapping, 2 * sizeof(struct bank));
}

static struct sw_lock_meter *meters(void)
{
    return atomic_load_explicit(&meters_mapping, memory_order_acquire);
}

static bool add_to(struct bank *bank, const struct sw_lock_key *key, const struct sw_lock_sum *sum)
{
    uint64_t hash = sw_mix(sw_mix(key->lock) + ((uint64_t)key->stack << 32 | key->taken));
    hash = sw_mix(sw_mix(hash + key->taken_pc) + ((uint64_t)key->tid << 32) +
                  (key->what | (uint64_t)key->detail << 8 | (uint64_t)key->band << 16));
    for (unsigned probe = 0; probe < MAX_PROBES; probe++) {
        struct cell *cell = &bank->cells[(hash + probe) % CELLS];
        uint64_t found = atomic_load(&cell->hash);
        if (!found && key->tid && bank->thread_cells >= MAX_THREAD_CELLS)
            return false;
        if (!found && atomic_compare_exchange_strong(&cell->hash, &found, hash)) {
            cell->sum.key = *key;
            bank->used = true;
            bank->thread_cells += key->tid != 0;
        } else if (found != hash) {
            continue;
        }
        __atomic_fetch_add(&cell->sum.count, sum->count, __ATOMIC_RELAXED);
        __atomic_fetch_add(&cell->sum.ns, sum->ns, __ATOMIC_RELAXED);
        if (sum->early_ns)
            __atomic_fetch_add(&cell->sum.early_ns, sum->early_ns, __ATOMIC_RELAXED);
        uint64_t worst = SW_PEEK(cell->sum.worst_ns);
        while (worst < sum->worst_ns &&
               !__atomic_compare_exchange_n(&cell->sum.worst_ns, &worst, sum->worst_ns, true,
                                            __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            continue;
        return true;
    }
    return false;
}

static bool add_without_thread(struct bank *bank, const struct sw_lock_sum *sum)
{
    struct sw_lock_key key = sum->key;
    key.tid = 0;
    return sum->key.tid && add_to(bank, &key, sum);
}

void sw_lock_tally_add(const struct sw_lock_sum *sum)
{
    if (!map_banks()) {
        sw_agent.lost_samples++;
        return;
    }
    for (;;) {
        unsigned index = open_bank;
        struct bank *bank = &banks()[index];
        bank->writers++;
        bool open = index == open_bank;
        if (open && !add_to(bank, &sum->key, sum) && !add_without_thread(bank, sum))
            sw_agent.lost_samples++;
        bank->writers--;
        if (open)
            return;
    }
}

/* Four bands to each doubling. */
static uint16_t band_of(uint64_t ns)
{
    int top = 63 - __builtin_clzll(ns | 4);
    return (uint16_t)(top * 4 + (int)(ns >> (top - 2) & 3));
}

struct sw_lock_sum sw_lock_sum_of_wait(uintptr_t lock, enum sw_wait_kind kind, uint32_t stack,
                                       uint64_t began_ns, uint64_t now)
{
    uint64_t from_ns = SW_PEEK(sw_lock_waits_from_ns);
    if (began_ns < from_ns)
        began_ns = SW_MIN(from_ns, now);
    uint64_t ns = now - began_ns, capture = capture_began_ns;
    return (struct sw_lock_sum){
        .key = {.lock = lock,
                .stack = stack,
                .what = SW_LOCK_WAITED,
                .detail = (uint8_t)kind,
                .band = capture ? band_of(ns) : 0},
        .count = 1,
        .ns = ns,
        .worst_ns = ns,
        .early_ns = capture > began_ns ? SW_MIN(capture - began_ns, ns) : 0,
    };
}

uint64_t sw_lock_capture_began(void)
{
    return capture_began_ns;
}

struct sw_lock_meter *sw_lock_meter_of(uintptr_t lock, bool create)
{
    struct sw_lock_meter *all = meters();
    uint64_t hash = sw_mix(lock);
    for (unsigned probe = 0; all && probe < MAX_PROBES; probe++) {
        struct sw_lock_meter *meter = &all[(hash + probe) % METERS];
        uintptr_t found = atomic_load(&meter->lock);
        if (!found && !create)
            return NULL;
        if ((!found && atomic_compare_exchange_strong(&meter->lock, &found, lock)) || found == lock)
            return meter;
    }
    return NULL;
}

void sw_lock_meter_change(struct sw_lock_meter *meter, int waiters, uint64_t now)
{
    meter->state += (uint64_t)(int64_t)waiters * (1 - (now << WAITER_BITS));
}

/* Readings are kept shifted like the state, so that they wrap together. */
uint64_t sw_lock_meter_take(struct sw_lock_meter *meter, uint64_t now)
{
    uint64_t charged = meter->charged, state = meter->state, waiters = state % (1U << WAITER_BITS);
    uint64_t reading = state - waiters + waiters * (now << WAITER_BITS);
    if ((int64_t)(reading - charged) <= 0 ||
        !atomic_compare_exchange_strong(&meter->charged, &charged, reading))
        return 0;
    return (reading - charged) >> WAITER_BITS;
}

static void empty(struct bank *bank, void (*take)(struct sw_lock_sum *sum))
{
    if (!atomic_exchange(&bank->used, false))
        return;
    bank->thread_cells = 0;
    for (struct cell *cell = bank->cells; cell < bank->cells + CELLS; cell++) {
        if (!cell->hash)
            continue;
        if (take)
            take(&cell->sum);
        cell->sum = (struct sw_lock_sum){0};
        cell->hash = 0;
    }
}

static bool empty_closed_bank(void (*take)(struct sw_lock_sum *sum), bool patiently)
{
    struct bank *bank = &banks()[!open_bank];
    for (int naps = 0; patiently && bank->writers && naps < MAX_NAPS; naps++)
        sw_nap(100 * SW_MICROSECOND);
    if (bank->writers && !patiently)
        return false;
    empty(bank, take);
    return true;
}

void sw_lock_tally_drain(void (*take)(struct sw_lock_sum *sum), bool all)
{
    if (!banks() || !empty_closed_bank(take, all))
        return;
    open_bank = !open_bank;
    empty_closed_bank(take, all);
}

void sw_lock_capture_end(void)
{
    __atomic_store_n(&sw_lock_tallying, sw_profiling(SW_EVENT_LOCK) ? SW_TALLY_WAITS : 0, __ATOMIC_RELEASE);
    capture_began_ns = 0;
}

void sw_lock_tally_reset(void)
{
    SW_POKE(sw_lock_waits_from_ns, 0);
    for (unsigned i = 0; banks() && i < 2; i++) {
        banks()[i].writers = 0;
        empty(&banks()[i], NULL);
    }
    sw_lock_capture_end();
}

bool sw_lock_capture_begin(uint64_t now)
{
    if (!map_banks() || !sw_pages_once(&meters_mapping, METERS * sizeof *meters()))
        return false;
    for (struct sw_lock_meter *meter = meters(); meter < meters() + METERS; meter++)
        if (meter->lock) /* unused pages stay untouched */
            *meter = (struct sw_lock_meter){0};
    capture_began_ns = now;
    __atomic_store_n(&sw_lock_tallying, SW_TALLY_WAITS | SW_TALLY_HOLDS, __ATOMIC_RELEASE);
    return true;
}
