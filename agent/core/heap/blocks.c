#include "agent/core/heap/blocks.h"

#include <string.h>

#include "agent/core/base/pages.h"
#include "agent/core/glibc/single_threaded.h"

#define CHUNK_NODES (1U << 14)
#define MAX_CHUNKS (1U << 14)
#define SATURATED UINT8_MAX

_Atomic uint8_t sw_block_filter[SW_BLOCK_FILTER_SIZE];

static _Atomic(void *) chunks[MAX_CHUNKS];
static _Atomic uint32_t node_count = 1;
static _Atomic uint32_t *buckets;
static bool dense;

/* With every block in the table, neighbours share cache lines of it; samples are scattered evenly. */
#define DENSE_BUCKETS (1U << 24)
#define SPARSE_BITS 13

bool sw_blocks_create(bool every_block)
{
    buckets = every_block ? sw_pages_map(DENSE_BUCKETS * sizeof *buckets) : NULL;
    dense = buckets;
    if (!dense)
        buckets = sw_pages_map(sizeof *buckets << SPARSE_BITS);
    if (buckets && every_block)
        memset(sw_block_filter, SATURATED, sizeof sw_block_filter);
    return buckets;
}

SW_INLINE _Atomic uint32_t *bucket_of(const void *address)
{
    uintptr_t bits = (uintptr_t)address;
    if (dense)
        return &buckets[((bits >> 5) + (bits >> 29) * 0x9e3779b1U) % DENSE_BUCKETS];
    return &buckets[bits * 0x9e3779b97f4a7c15ULL >> (64 - SPARSE_BITS)];
}

SW_INLINE struct sw_block *node_at(uint32_t index)
{
    struct sw_block *chunk = atomic_load_explicit(&chunks[index / CHUNK_NODES], memory_order_relaxed);
    return &chunk[index % CHUNK_NODES];
}

SW_INLINE void adjust_filter(const void *address, int change)
{
    if (dense)
        return;
    _Atomic uint8_t *cell = sw_block_filter_of(address);
    uint8_t count = atomic_load_explicit(cell, memory_order_relaxed);
    while (count != SATURATED && !atomic_compare_exchange_weak(cell, &count, (uint8_t)(count + change)))
        continue;
}

void sw_blocks_look_between(uintptr_t low, uintptr_t high, int change)
{
    for (uintptr_t cell = low >> SW_BLOCK_FILTER_SHIFT; cell <= high >> SW_BLOCK_FILTER_SHIFT; cell++)
        adjust_filter((const void *)(cell << SW_BLOCK_FILTER_SHIFT), change);
}

void sw_blocks_always_look(const void *address)
{
    atomic_store(sw_block_filter_of(address), SATURATED);
}

/* The watcher only reads the table, so a thread that is alone needs no locked instruction. */
#define REPLACE(word, expected, value)                                                          \
    (sw_is_single_threaded() ? (atomic_store_explicit(word, value, memory_order_release), true) \
                             : atomic_compare_exchange_strong(word, expected, value))

static SW_OUT_OF_LINE struct sw_block *add_node(_Atomic uint32_t *bucket)
{
    uint32_t index = atomic_load(&node_count);
    do {
        if (index >= MAX_CHUNKS * CHUNK_NODES ||
            !sw_pages_once(&chunks[index / CHUNK_NODES], CHUNK_NODES * sizeof(struct sw_block)))
            return NULL;
    } while (!REPLACE(&node_count, &index, index + 1));
    struct sw_block *node = node_at(index);
    atomic_store_explicit(&node->address, SW_BLOCK_CLAIMED, memory_order_relaxed);
    uint32_t first = atomic_load(bucket);
    do
        atomic_store_explicit(&node->next, first, memory_order_relaxed);
    while (!REPLACE(bucket, &first, index));
    return node;
}

struct sw_block *sw_block_claim(const void *address)
{
    _Atomic uint32_t *bucket = bucket_of(address);
    for (uint32_t index = atomic_load_explicit(bucket, memory_order_acquire); index;) {
        struct sw_block *node = node_at(index);
        uintptr_t unused = SW_BLOCK_UNUSED;
        if (atomic_load_explicit(&node->address, memory_order_relaxed) == unused &&
            REPLACE(&node->address, &unused, SW_BLOCK_CLAIMED))
            return node;
        index = atomic_load_explicit(&node->next, memory_order_relaxed);
    }
    return add_node(bucket);
}

void sw_block_publish(struct sw_block *block, const void *address)
{
    adjust_filter(address, 1);
    atomic_store_explicit(&block->address, (uintptr_t)address, memory_order_release);
}

struct sw_block *sw_block_withdraw(const void *address)
{
    if (!buckets || (uintptr_t)address <= SW_BLOCK_CLAIMED)
        return NULL;
    for (uint32_t index = atomic_load_explicit(bucket_of(address), memory_order_acquire); index;) {
        struct sw_block *node = node_at(index);
        /* Only the thread that frees a block can be looking for it. */
        if (atomic_load_explicit(&node->address, memory_order_acquire) == (uintptr_t)address) {
            atomic_store_explicit(&node->address, SW_BLOCK_CLAIMED, memory_order_relaxed);
            adjust_filter(address, -1);
            return node;
        }
        index = atomic_load_explicit(&node->next, memory_order_relaxed);
    }
    return NULL;
}

void sw_block_release(struct sw_block *block)
{
    atomic_store_explicit(&block->address, SW_BLOCK_UNUSED, memory_order_release);
}

bool sw_blocks_next(uint32_t *position, struct sw_block *copy)
{
    uint32_t end = atomic_load(&node_count);
    while (++*position < end) {
        struct sw_block *node = node_at(*position);
        uintptr_t address = atomic_load_explicit(&node->address, memory_order_acquire);
        if (address <= SW_BLOCK_CLAIMED)
            continue;
        *copy = (struct sw_block){
            address, SW_PEEK(node->size), node->stack, SW_PEEK(node->born), SW_PEEK(node->unseen), 0};
        if (atomic_load(&node->address) == address)
            return true;
    }
    return false;
}
