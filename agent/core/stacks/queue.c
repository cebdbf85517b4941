#include "agent/core/stacks/queue.h"

#include "agent/core/base/pages.h"
#include "agent/core/state/agent.h"

#define SMALL 512U
#define USUAL (16 * SW_KIB)
#define LARGE (256 * SW_KIB)

/* The lowest free slot is always the one taken, so the pages of the others stay untouched. */
static struct pool {
    _Atomic uint64_t claimed, sent;
    size_t slot_size;
    unsigned slots;
    unsigned wake_at;
    _Atomic(void *) memory; /* mapped when first needed */
} pools[] = {
    /* The first of each size fills before the watcher is woken; the others are for bursts. */
    {.slot_size = SMALL, .slots = 64, .wake_at = 48}, {.slot_size = SMALL, .slots = 64, .wake_at = 1},
    {.slot_size = SMALL, .slots = 64, .wake_at = 1},  {.slot_size = SMALL, .slots = 64, .wake_at = 1},
    {.slot_size = SMALL, .slots = 64, .wake_at = 1},  {.slot_size = SMALL, .slots = 64, .wake_at = 1},
    {.slot_size = SMALL, .slots = 64, .wake_at = 1},  {.slot_size = SMALL, .slots = 64, .wake_at = 1},
    {.slot_size = USUAL, .slots = 64, .wake_at = 12}, {.slot_size = USUAL, .slots = 64, .wake_at = 1},
    {.slot_size = USUAL, .slots = 64, .wake_at = 1},  {.slot_size = USUAL, .slots = 64, .wake_at = 1},
    {.slot_size = LARGE, .slots = 16, .wake_at = 1},
};
static struct pool *const first_usual = &pools[8], *const large = &pools[SW_COUNT_OF(pools) - 1];

bool sw_queue_create(void)
{
    return sw_pages_once(&first_usual->memory, first_usual->slot_size * first_usual->slots);
}

static void give_back_from(struct pool *first)
{
    for (struct pool *pool = first; pool <= large; pool++) {
        uint64_t none = 0;
        if (atomic_compare_exchange_strong(&pool->claimed, &none, ~0ULL) && pool->memory)
            sw_pages_unmap(atomic_exchange(&pool->memory, NULL), pool->slot_size * pool->slots);
    }
}

void sw_queue_shrink(void)
{
    give_back_from(first_usual + 1);
}

void sw_queue_close(void)
{
    give_back_from(pools);
}

static struct sw_message *slot_at(const struct pool *pool, unsigned slot)
{
    return (struct sw_message *)((char *)pool->memory + slot * pool->slot_size);
}

static struct pool *pool_of(const struct sw_message *message, uint64_t *bit)
{
    *bit = 1ULL << message->slot;
    return &pools[message->pool];
}

static struct sw_message *claim_in(struct pool *pool)
{
    if (!pool->memory && (pool->claimed == ~0ULL || (sw_agent.short_of_space && pool > first_usual) ||
                          !sw_pages_once(&pool->memory, pool->slot_size * pool->slots)))
        return NULL;
    uint64_t claimed = atomic_load(&pool->claimed);
    for (;;) {
        unsigned slot = ~claimed ? (unsigned)__builtin_ctzll(~claimed) : 64;
        if (slot == 64 || slot >= pool->slots)
            return NULL;
        if (atomic_compare_exchange_weak(&pool->claimed, &claimed, claimed | 1ULL << slot)) {
            struct sw_message *message = slot_at(pool, slot);
            message->pool = (uint8_t)(pool - pools);
            message->slot = (uint8_t)slot;
            message->capacity = (uint32_t)(pool->slot_size - sizeof *message);
            return message;
        }
    }
}

struct sw_message *sw_queue_claim(size_t wanted)
{
    size_t size = wanted + sizeof(struct sw_message);
    struct sw_message *message = size > USUAL ? claim_in(large) : NULL;
    for (struct pool *pool = size > SMALL ? first_usual : pools;
         !message && pool < (size > SMALL ? large : first_usual + 1); pool++)
        message = claim_in(pool);
    return message;
}

void sw_queue_send(struct sw_message *message)
{
    uint64_t bit;
    struct pool *pool = pool_of(message, &bit);
    atomic_fetch_or(&pool->sent, bit);
    if (bit >> (pool->wake_at - 1))
        sw_wake_watcher();
}

void sw_queue_discard(struct sw_message *message)
{
    uint64_t bit;
    struct pool *pool = pool_of(message, &bit);
    atomic_fetch_and(&pool->claimed, ~bit);
}

bool sw_queue_empty(void)
{
    for (size_t i = 0; i < SW_COUNT_OF(pools); i++)
        if (atomic_load(&pools[i].sent))
            return false;
    return true;
}

void sw_queue_drain(void (*receive)(struct sw_message *message))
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
            if (slot_at(pool, (unsigned)__builtin_ctzll(sent))->kind == SW_MESSAGE_STACK)
                kept |= sent & -sent;
        pool->claimed = pool->sent = kept;
    }
}
