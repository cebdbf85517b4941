#include "agent/core/heap/sites.h"

#include "agent/core/base/pages.h"
#include "agent/core/glibc/single_threaded.h"
#include "agent/core/heap/alloc_shares.h"
#include "agent/core/stacks/stacks.h"
#include "agent/core/state/agent.h"

#define CHUNK_SITES 1024U
#define MAX_CHUNKS 4096U
#define TICKETS_KEPT 4096U

/* A new peak copies nothing: each tally saves what it held at the peak just before it next changes. */
struct tally {
    uint64_t peak_number; /* that `at_peak` is about */
    struct sw_amount held, at_peak, allocated, short_lived;
};

/* A thread that is alone adds without atomics, so the watcher has a tally of its own. Only their sum means
 * anything. */
static struct site {
    struct tally by_threads, by_watcher;
    struct sw_amount unshared; /* for the alloc profile: what found no room under its thread */
    uint32_t stack;
} __attribute__((aligned(64))) stackless;

static _Atomic(void *) chunks[MAX_CHUNKS];
static _Atomic uint32_t site_count = 1;

static struct {
    uint64_t held_bytes;
    uint64_t peak_bytes __attribute__((aligned(64))), peak_number;
} heap;

/* What became of blocks that were freed before their stack was known. */
static struct early_end {
    uint64_t peak_number;
    uint32_t ticket;
    bool short_lived;
} early_ends[TICKETS_KEPT];

uint64_t sw_peak_number(void)
{
    return SW_PEEK(heap.peak_number);
}

uint64_t sw_peak_bytes(void)
{
    return SW_PEEK(heap.peak_bytes);
}

SW_INLINE struct site *site_at(uint32_t index)
{
    struct site *chunk = atomic_load_explicit(&chunks[index / CHUNK_SITES], memory_order_relaxed);
    return &chunk[index % CHUNK_SITES];
}

static SW_OUT_OF_LINE struct site *add_site(uint32_t stack)
{
    uint32_t index = atomic_load(&site_count), winner = 0;
    do {
        if (index >= MAX_CHUNKS * CHUNK_SITES ||
            !sw_pages_once(&chunks[index / CHUNK_SITES], CHUNK_SITES * sizeof(struct site)))
            return &stackless;
    } while (!atomic_compare_exchange_weak(&site_count, &index, index + 1));
    SW_POKE(site_at(index)->stack, stack);
    return site_at(atomic_compare_exchange_strong(sw_stack_site(stack), &winner, index) ? index : winner);
}

SW_INLINE struct site *site_of(uint32_t stack)
{
    if (SW_UNLIKELY(!stack))
        return &stackless;
    uint32_t index = atomic_load_explicit(sw_stack_site(stack), memory_order_acquire);
    return SW_LIKELY(index) ? site_at(index) : add_site(stack);
}

SW_INLINE uint64_t add(uint64_t *sum, uint64_t more, bool alone)
{
    return alone ? *sum += more : __atomic_add_fetch(sum, more, __ATOMIC_RELAXED);
}

SW_INLINE void add_amount(struct sw_amount *sum, struct sw_amount more, bool alone)
{
    add(&sum->bytes, more.bytes, alone);
    add(&sum->blocks, more.blocks, alone);
}

SW_INLINE struct sw_amount peek(const struct sw_amount *amount)
{
    return (struct sw_amount){SW_PEEK(amount->bytes), SW_PEEK(amount->blocks)};
}

SW_INLINE bool raise_to(uint64_t *level, uint64_t value, bool alone)
{
    uint64_t was = SW_PEEK(*level);
    if (alone && was < value)
        SW_POKE(*level, value);
    while (!alone && was < value &&
           !__atomic_compare_exchange_n(level, &was, value, true, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED))
        continue;
    return was < value;
}

SW_INLINE void save_peak(struct tally *tally, uint64_t peak_number, bool alone)
{
    if (SW_PEEK(tally->peak_number) == peak_number)
        return;
    struct sw_amount held = peek(&tally->held);
    if (raise_to(&tally->peak_number, peak_number, alone))
        tally->at_peak = held;
}

SW_INLINE void count_allocated(uint32_t stack, struct sw_amount amount, bool exact, bool alone)
{
    if (SW_LIKELY(!(stack & SW_STACK_TICKET))) {
        struct tally *tally = &site_of(stack)->by_threads;
        add_amount(&tally->allocated, amount, alone);
        if (exact) {
            save_peak(tally, sw_peak_number(), alone);
            add_amount(&tally->held, amount, alone);
        }
    }
    if (exact && raise_to(&heap.peak_bytes, add(&heap.held_bytes, amount.bytes, alone), alone))
        add(&heap.peak_number, 1, alone);
}

void sw_site_allocated(uint32_t stack, struct sw_amount amount, bool exact)
{
    if (sw_is_single_threaded())
        count_allocated(stack, amount, exact, true);
    else
        count_allocated(stack, amount, exact, false);
}

void sw_site_share(uint32_t stack, int tid, struct sw_amount amount)
{
    if (!(stack & SW_STACK_TICKET) && !sw_alloc_share_add(stack, tid, amount))
        sw_amount_add_atomically(&site_of(stack)->unshared, amount);
}

void sw_share_discard(uint32_t stack, int tid, struct sw_amount amount)
{
    (void)stack;
    (void)tid;
    (void)amount;
}

void sw_sites_drain_shares(sw_share_taker *take)
{
    sw_alloc_shares_drain(take);
    for (uint32_t index = 0; index < site_count; index++) {
        struct site *site = index ? site_at(index) : &stackless;
        struct sw_amount waiting = peek(&site->unshared);
        atomic_thread_fence(memory_order_acquire);
        if (waiting.bytes || waiting.blocks)
            take(SW_PEEK(site->stack), 0, sw_amount_take(&site->unshared));
    }
}

/* This thread and the watcher race to take the ticket from the holder. If this thread wins, the watcher
 * counts the free. */
SW_INLINE void count_freed(_Atomic uint32_t *holder, struct sw_amount amount, bool exact, bool short_lived,
                           bool alone)
{
    if (exact)
        add(&heap.held_bytes, -amount.bytes, alone);
    uint32_t stack = atomic_load_explicit(holder, memory_order_acquire);
    if (SW_UNLIKELY(stack & SW_STACK_TICKET)) {
        early_ends[stack % TICKETS_KEPT] = (struct early_end){sw_peak_number(), stack, short_lived};
        if (atomic_compare_exchange_strong(holder, &stack, 0))
            return;
    }
    struct tally *tally = &site_of(stack)->by_threads;
    if (short_lived)
        add_amount(&tally->short_lived, amount, alone);
    if (exact) {
        save_peak(tally, sw_peak_number(), alone);
        add_amount(&tally->held, (struct sw_amount){-amount.bytes, -amount.blocks}, alone);
    }
}

void sw_site_freed(_Atomic uint32_t *holder, struct sw_amount amount, bool exact, bool short_lived)
{
    if (sw_is_single_threaded())
        count_freed(holder, amount, exact, short_lived, true);
    else
        count_freed(holder, amount, exact, short_lived, false);
}

void sw_site_settle(uint32_t stack, uint32_t ticket, const struct sw_late_block *block, bool freed)
{
    struct tally *tally = &site_of(stack)->by_watcher;
    const struct early_end *end = &early_ends[ticket % TICKETS_KEPT];
    bool end_known = freed && end->ticket == ticket;
    if (block->pid == sw_agent.pid)
        add_amount(&tally->allocated, block->amount, true);
    if (block->pid == sw_agent.pid && sw_profiling(SW_EVENT_ALLOC))
        sw_site_share(stack, block->tid, block->amount);
    if (end_known && end->short_lived)
        add_amount(&tally->short_lived, block->amount, true);

    uint64_t peak_number = sw_peak_number();
    save_peak(tally, peak_number, true);
    if (!freed)
        add_amount(&tally->held, block->amount, true);
    if (block->peak_number < peak_number && (!freed || (end_known && end->peak_number == peak_number)))
        add_amount(&tally->at_peak, block->amount, true);
}

static void add_tally(struct sw_site_totals *totals, const struct tally *tally)
{
    struct sw_amount held = peek(&tally->held);
    atomic_thread_fence(memory_order_acquire);
    bool saved = SW_PEEK(tally->peak_number) == sw_peak_number();
    add_amount(&totals->at_peak, saved ? peek(&tally->at_peak) : held, true);
    add_amount(&totals->allocated, peek(&tally->allocated), true);
    add_amount(&totals->short_lived, peek(&tally->short_lived), true);
}

bool sw_site_read(uint32_t index, struct sw_site_totals *totals)
{
    if (index >= atomic_load(&site_count))
        return false;
    const struct site *site = index ? site_at(index) : &stackless;
    *totals = (struct sw_site_totals){0};
    add_tally(totals, &site->by_threads);
    add_tally(totals, &site->by_watcher);
    atomic_thread_fence(memory_order_acquire);
    totals->stack = SW_PEEK(site->stack);
    return true;
}

void sw_sites_forked(void)
{
    sw_alloc_shares_forked();
    stackless.unshared = (struct sw_amount){0};
    if (!heap.peak_number && site_count == 1)
        return;
    for (uint32_t index = 0; index < site_count; index++) {
        struct site *site = index ? site_at(index) : &stackless;
        site->by_threads.allocated = site->by_watcher.allocated = site->unshared = (struct sw_amount){0};
    }
    heap.peak_bytes = heap.held_bytes;
    heap.peak_number++;
}
