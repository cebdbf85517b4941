#include <string.h>

#include "hooks/alloc.h"
#include "hooks/early_heap.h"
#include "hooks/hook.h"

static void *malloc_slow(size_t size);
static void *calloc_slow(size_t count, size_t size);
static void *realloc_slow(void *block, size_t size);
static void free_slow(void *block);
static void free_first(void *block);

/* A slow path is reached by a jump, so its caller is the hook's. */
SW_HOOK(void *, malloc, (size_t size))
{
    return sw_heap_spend(size) ? SW_NEXT_KNOWN(malloc)(size) : malloc_slow(size);
}

SW_HOOK(void *, calloc, (size_t count, size_t size))
{
    return sw_heap_spend(count * size) ? SW_NEXT_KNOWN(calloc)(count, size) : calloc_slow(count, size);
}

SW_HOOK(void *, realloc, (void *block, size_t size))
{
    if (SW_LIKELY((!block || !sw_block_may_be_known(block)) && sw_heap_spend(size)))
        return SW_NEXT_KNOWN(realloc)(block, size);
    return realloc_slow(block, size);
}

SW_HOOK_FROM(free_first, void, free, (void *block))
{
    if (SW_UNLIKELY(sw_block_may_be_known(block)))
        free_slow(block);
    else
        SW_NEXT_KNOWN(free)(block);
}

static void free_first(void *block)
{
    if (sw_real_resolve())
        SW_NEXT_KNOWN(free)(block);
}

static SW_OUT_OF_LINE void *malloc_slow(size_t size)
{
    if (SW_UNLIKELY(!SW_NEXT(malloc)))
        return sw_early_allocate(size);
    return sw_heap_allocated(SW_NEXT_KNOWN(malloc)(size), size, SW_CALLER());
}

static SW_OUT_OF_LINE void *calloc_slow(size_t count, size_t size)
{
    if (SW_UNLIKELY(!SW_NEXT(calloc)))
        return sw_early_allocate(count * size);
    return sw_heap_allocated(SW_NEXT_KNOWN(calloc)(count, size), count * size, SW_CALLER());
}

static SW_OUT_OF_LINE void free_slow(void *block)
{
    if (SW_UNLIKELY(sw_is_early_block(block)))
        return;
    sw_before_free(block);
    SW_NEXT_KNOWN(free)(block);
}

static void *move_early_block(const void *block, size_t size)
{
    void *moved = malloc_slow(size);
    if (moved && block)
        memcpy(moved, block, SW_MIN(size, sw_early_size(block)));
    return moved;
}

static SW_OUT_OF_LINE void *realloc_slow(void *block, size_t size)
{
    if (SW_UNLIKELY(sw_is_early_block(block) || !SW_NEXT(realloc)))
        return move_early_block(block, size);
    sw_lock_lives_freeing(block);
    struct sw_block *old = sw_block_withdraw(block);
    void *moved = SW_NEXT_KNOWN(realloc)(block, size);
    if (old && !moved && size)
        sw_block_publish(old, block);
    else if (old)
        sw_heap_freed(old);
    return sw_heap_allocated(moved, size, SW_CALLER());
}

/* glibc's reallocarray calls realloc, and so needs no hook. */

#define ALIGNED(name, parameters, arguments)                                      \
    SW_HOOK(void *, name, parameters)                                             \
    {                                                                             \
        if (sw_heap_spend(size))                                                  \
            return SW_FORWARD_KNOWN(name, arguments);                             \
        return sw_heap_allocated(SW_FORWARD(name, arguments), size, SW_CALLER()); \
    }

ALIGNED(aligned_alloc, (size_t alignment, size_t size), (alignment, size))
ALIGNED(memalign, (size_t alignment, size_t size), (alignment, size))
ALIGNED(valloc, (size_t size), (size))
ALIGNED(pvalloc, (size_t size), (size))

SW_HOOK(int, posix_memalign, (void **block, size_t alignment, size_t size))
{
    if (sw_heap_spend(size))
        return SW_NEXT_KNOWN(posix_memalign)(block, alignment, size);
    int error = SW_NEXT(posix_memalign)(block, alignment, size);
    if (!error)
        sw_heap_allocated(*block, size, SW_CALLER());
    return error;
}

/* Hooked so that the call reaches the allocator that `allocator = mimalloc` put beneath the other hooks. */
SW_HOOK(size_t, malloc_usable_size, (void *block))
{
    return sw_is_early_block(block) ? sw_early_size(block) : SW_NEXT(malloc_usable_size)(block);
}
