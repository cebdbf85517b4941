#include "agent/core/queue.h"

#include "agent/core/agent.h"
#include "agent/core/pages.h"

/* The lowest free slot is always the one taken, so the pages of the others stay untouched. */
static struct pool {
    _Atomic uint64_t claimed, sent;
    size_t slot_size;
    unsigned slots;
    unsigned wake_at;
    char *memory;
} pools[] = {
    {.slot_size = 16 * SW_KIB, .slots = 64, .wake_at = 16},
    {.slot_size = 16 * SW_KIB, .slots = 64, .wake_at = 1},
    {.slot_size = 256 * SW_KIB, .slots = 8, .wake_at = 2},
};

bool sw_queue_create(void)
{
    size_t total = 0;
    for (size_t i = 0; i < SW_COUNT_OF(pools); i++)
        total += pools[i].slot_size * pools[i].slots;
    char *memory = sw_pages_map(total);
    for (size_t i = 0; memory && i < SW_COUNT_OF(pools); i++) {
        pools[i].memory = memory;
        memory += pools[i].slot_size * pools[i].slots;
    }
    return memory;
}

static struct sw_parcel *slot_at(const struct pool *pool, unsigned slot)
{
    return (struct sw_parcel *)(pool->memory + slot * pool->slot_size);
}

static struct pool *pool_of(const struct sw_parcel *parcel, uint64_t *bit)
{
    struct pool *pool = &pools[SW_COUNT_OF(pools) - 1];
    while ((const char *)parcel < pool->memory)
        pool--;
    *bit = 1ULL << (size_t)((const char *)parcel - pool->memory) / pool->slot_size;
    return pool;
}

static struct sw_parcel *claim_in(struct pool *pool)
{
    uint64_t claimed = atomic_load(&pool->claimed);
    for (;;) {
        unsigned slot = ~claimed ? (unsigned)__builtin_ctzll(~claimed) : 64;
        if (slot >= pool->slots)
            return NULL;
        if (atomic_compare_exchange_weak(&pool->claimed, &claimed, claimed | 1ULL << slot)) {
            struct sw_parcel *parcel = slot_at(pool, slot);
            parcel->capacity = (uint32_t)(pool->slot_size - sizeof *parcel);
            return parcel;
        }
    }
}

struct sw_parcel *sw_queue_claim(size_t wanted)
{
    struct pool *large = &pools[SW_COUNT_OF(pools) - 1];
    struct sw_parcel *parcel = wanted + sizeof *parcel > pools[0].slot_size ? claim_in(large) : NULL;
    for (struct pool *pool = pools; !parcel && pool < large; pool++)
        parcel = claim_in(pool);
    return parcel;
}

void sw_queue_send(struct sw_parcel *parcel)
{
    uint64_t bit;
    struct pool *pool = pool_of(parcel, &bit);
    atomic_fetch_or(&pool->sent, bit);
    if (bit >> (pool->wake_at - 1))
        sw_wake_watcher();
}

void sw_queue_discard(struct sw_parcel *parcel)
{
    uint64_t bit;
    struct pool *pool = pool_of(parcel, &bit);
    atomic_fetch_and(&pool->claimed, ~bit);
}

bool sw_queue_empty(void)
{
    for (size_t i = 0; i < SW_COUNT_OF(pools); i++)
        if (atomic_load(&pools[i].sent))
            return false;
    return true;
}

void sw_queue_drain(void (*receive)(struct sw_parcel *parcel))
{
    for (struct pool *pool = pools; pool < pools + SW_COUNT_OF(pools); pool++)
        for (uint64_t sent = atomic_load(&pool->sent); sent; sent &= sent - 1) {
            uint64_t bit = sent & -sent;
            receive(slot_at(pool, (unsigned)__builtin_ctzll(bit)));
            atomic_fetch_and(&pool->sent, ~bit);
            atomic_fetch_and(&pool->claimed, ~bit);
        }
}

void sw_queue_forked(void)
{
    for (struct pool *pool = pools; pool < pools + SW_COUNT_OF(pools); pool++) {
        uint64_t kept = 0;
        for (uint64_t sent = pool->sent; sent; sent &= sent - 1)
            if (slot_at(pool, (unsigned)__builtin_ctzll(sent))->kind == SW_PARCEL_STACK)
                kept |= sent & -sent;
        pool->claimed = pool->sent = kept;
    }
}
