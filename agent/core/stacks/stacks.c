#include "agent/core/stacks/stacks.h"

#include "agent/abi/records.h"
#include "agent/core/base/pages.h"

/* An id counts words from the start of the first chunk. */
#define CHUNK_WORDS (1U << 15)
#define MAX_CHUNKS 4096U
#define HEAD_WORDS (sizeof(struct sw_interned_stack) / sizeof(uint64_t))
#define TICKETS_KEPT 4096U

static _Atomic(void *) chunks[MAX_CHUNKS];
static _Atomic uint32_t *buckets;
static uint32_t bucket_mask, max_words;
static _Atomic uint32_t used_words = 1, tickets;
static struct {
    uint32_t ticket, id;
} redeemed[TICKETS_KEPT];

bool sw_stacks_create(bool large)
{
    bucket_mask = (large ? 1U << 18 : 1U << 13) - 1;
    max_words = CHUNK_WORDS * (large ? MAX_CHUNKS : 64);
    buckets = sw_pages_map((bucket_mask + 1) * sizeof *buckets);
    return buckets;
}

uint64_t sw_stack_hash(const uint64_t *frames, uint32_t count, uint32_t flags)
{
    uint64_t hash = count | (uint64_t)flags << 32;
    for (uint32_t i = 0; i < count; i++)
        hash = ((hash << 23 | hash >> 41) ^ frames[i]) * 0x9e3779b97f4a7c15ULL;
    return sw_mix(hash);
}

static struct sw_interned_stack *node_at(uint32_t id)
{
    uint64_t *chunk = atomic_load_explicit(&chunks[id / CHUNK_WORDS], memory_order_relaxed);
    return (struct sw_interned_stack *)(chunk + id % CHUNK_WORDS);
}

const struct sw_interned_stack *sw_stack_at(uint32_t id)
{
    return node_at(id);
}

_Atomic uint32_t *sw_stack_site(uint32_t id)
{
    return &node_at(id)->site;
}

/* Two stacks with one 64-bit hash are taken for one. */
static uint32_t find(uint64_t hash)
{
    uint32_t id = atomic_load_explicit(&buckets[hash & bucket_mask], memory_order_acquire);
    while (id && node_at(id)->hash != hash)
        id = atomic_load_explicit(&node_at(id)->next, memory_order_relaxed);
    return id;
}

static uint32_t allocate(uint32_t words)
{
    uint32_t used = atomic_load(&used_words), id;
    do {
        id = used % CHUNK_WORDS + words > CHUNK_WORDS ? used + CHUNK_WORDS - used % CHUNK_WORDS : used;
        if (id + words > max_words ||
            !sw_pages_once(&chunks[id / CHUNK_WORDS], CHUNK_WORDS * sizeof(uint64_t)))
            return 0;
    } while (!atomic_compare_exchange_weak(&used_words, &used, id + words));
    return id;
}

static uint32_t frames_affordable(void)
{
    uint32_t used = atomic_load_explicit(&used_words, memory_order_relaxed);
    if (used < max_words / 2)
        return SW_STACK_MAX_FRAMES;
    return used < max_words / 4 * 3 ? 16 : 5;
}

uint32_t sw_stack_intern(const uint64_t *frames, uint32_t count, uint32_t flags)
{
    uint64_t hash = sw_stack_hash(frames, count, flags);
    uint32_t id = find(hash), affordable = frames_affordable();
    if (!id && count > affordable) {
        count = affordable;
        flags |= SW_STACK_CUT;
        hash = sw_stack_hash(frames, count, flags);
        id = find(hash);
    }
    if (id || !(id = allocate((uint32_t)HEAD_WORDS + count)))
        return id;

    /* Threads that race here each add a copy, which costs only the room. */
    struct sw_interned_stack *stack = node_at(id);
    stack->count = (uint16_t)count;
    stack->flags = (uint16_t)flags;
    stack->hash = hash;
    sw_copy_unchecked(stack->frames, frames, count * sizeof *frames);
    _Atomic uint32_t *bucket = &buckets[hash & bucket_mask];
    uint32_t first = atomic_load(bucket);
    do
        atomic_store_explicit(&stack->next, first, memory_order_relaxed);
    while (!atomic_compare_exchange_weak(bucket, &first, id));
    return id;
}

uint32_t sw_stack_new_ticket(void)
{
    return ++tickets | SW_STACK_TICKET;
}

void sw_stack_redeem(uint32_t ticket, uint32_t id)
{
    redeemed[ticket % TICKETS_KEPT].ticket = ticket;
    redeemed[ticket % TICKETS_KEPT].id = id;
}

uint32_t sw_stack_settled(uint32_t id_or_ticket)
{
    if (!(id_or_ticket & SW_STACK_TICKET))
        return id_or_ticket;
    return redeemed[id_or_ticket % TICKETS_KEPT].ticket == id_or_ticket
               ? redeemed[id_or_ticket % TICKETS_KEPT].id
               : 0;
}
