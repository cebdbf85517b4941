/* Small blocks share slabs, each of one slot size. The oldest slab with room serves first, so a size never
 * has more slabs than its busiest moment needed, and the newer ones drain and are unmapped.
 *
 * The program may fork between any two of the watcher's instructions. Each change therefore takes effect with
 * one store, and the child goes on with the heap as it finds it. */
#include "agent/core/base/private_heap.h"

#include <string.h>

#include "agent/core/base/pages.h"

#define MIN_SLOT_SIZE ((size_t)128)
#define SLOT_SIZES 7U /* each twice the one before */
/* Larger blocks are mapped directly, so that they are resident only where used, and given back at once. */
#define MAX_SLOT_SIZE (MIN_SLOT_SIZE << (SLOT_SIZES - 1))
#define MAX_SLAB_SIZE ((size_t)32 * SW_KIB)

struct slab {
    struct slab *_Atomic next;
    _Atomic uint64_t used; /* a bit for each slot */
    _Alignas(max_align_t) char slots[];
};

struct header {
    _Alignas(max_align_t) struct slab *slab; /* NULL for a block that is a mapping of its own */
    size_t size;                             /* of the slot or the mapping */
};

static struct slab *_Atomic slabs[SLOT_SIZES];

/* The index in `slabs` of the smallest slot that holds the size. */
static unsigned class_of(size_t size)
{
    unsigned index = 0;
    while (MIN_SLOT_SIZE << index < size)
        index++;
    return index;
}

static size_t slab_size(size_t slot_size)
{
    return SW_MIN(64 * slot_size, MAX_SLAB_SIZE);
}

/* Below 64, since the slab's own fields take some room. */
static size_t slots_per_slab(size_t slot_size)
{
    return (slab_size(slot_size) - sizeof(struct slab)) / slot_size;
}

static struct header *take_slot(size_t size)
{
    unsigned index = class_of(size);
    size_t slot_size = MIN_SLOT_SIZE << index;
    uint64_t full = (1ULL << slots_per_slab(slot_size)) - 1;
    struct slab *_Atomic *link = &slabs[index];
    while (*link && (*link)->used == full)
        link = &(*link)->next;
    if (!*link)
        *link = sw_pages_map(slab_size(slot_size));
    struct slab *slab = *link;
    if (!slab)
        return NULL;
    unsigned slot = (unsigned)__builtin_ctzll(~slab->used);
    slab->used |= 1ULL << slot;
    struct header *header = memset(slab->slots + slot * slot_size, 0, size);
    *header = (struct header){slab, slot_size};
    return header;
}

static void unmap_slab(struct slab *_Atomic *link, size_t slot_size)
{
    struct slab *slab = *link;
    *link = slab->next;
    sw_pages_unmap(slab, slab_size(slot_size));
}

static void return_slot(struct header *header)
{
    struct slab *slab = header->slab;
    size_t slot_size = header->size;
    slab->used &= ~(1ULL << (size_t)((char *)header - slab->slots) / slot_size);
    struct slab *_Atomic *link = &slabs[class_of(slot_size)];
    /* The first slab stays, so that each interval's scratch blocks cost no system call. */
    if (slab->used || *link == slab)
        return;
    while (*link != slab)
        link = &(*link)->next;
    unmap_slab(link, slot_size);
}

void sw_private_heap_shrink(void)
{
    for (unsigned i = 0; i < SLOT_SIZES; i++)
        if (slabs[i] && !slabs[i]->used)
            unmap_slab(&slabs[i], MIN_SLOT_SIZE << i);
}

void *sw_allocate(size_t size)
{
    struct header *header;
    if (__builtin_add_overflow(size, sizeof *header, &size))
        return NULL;
    if (size <= MAX_SLOT_SIZE)
        header = take_slot(size);
    else if ((header = sw_pages_map(size)))
        header->size = size;
    return header ? header + 1 : NULL;
}

void sw_release(void *block)
{
    if (!block)
        return;
    struct header *header = (struct header *)block - 1;
    if (header->slab)
        return_slot(header);
    else
        sw_pages_unmap(header, header->size);
}

void *sw_vector_extend(struct sw_vector *vector, size_t size)
{
    if (size > vector->capacity - vector->size || !vector->bytes) {
        size_t capacity = SW_MAX(2 * vector->capacity, SW_MAX(vector->size + size, (size_t)1000));
        char *bytes = sw_allocate(capacity);
        if (!bytes)
            return NULL;
        if (vector->bytes)
            memcpy(bytes, vector->bytes, vector->size);
        sw_release(vector->bytes);
        vector->bytes = bytes;
        vector->capacity = capacity;
    }
    void *added = memset(vector->bytes + vector->size, 0, size);
    vector->size += size;
    return added;
}

void sw_vector_free(struct sw_vector *vector)
{
    sw_release(vector->bytes);
    *vector = (struct sw_vector){0};
}
