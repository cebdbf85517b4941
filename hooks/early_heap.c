#include "hooks/early_heap.h"

#include "agent/core/heap/blocks.h"

static struct cell {
    size_t size, padding;
} __attribute__((aligned(16))) cells[1024];
static _Atomic size_t used;

void *sw_early_allocate(size_t size)
{
    if (size > sizeof cells)
        return NULL;
    size_t count = size / sizeof *cells + 2, first = atomic_fetch_add(&used, count);
    if (first + count > SW_COUNT_OF(cells))
        return NULL;
    cells[first].size = size;
    sw_blocks_always_look(&cells[first + 1]);
    return &cells[first + 1];
}

bool sw_is_early_block(const void *block)
{
    return (uintptr_t)block - (uintptr_t)cells < sizeof cells;
}

size_t sw_early_size(const void *block)
{
    return ((const struct cell *)block)[-1].size;
}
