#include "agent/core/base/private_heap.h"

#include <dlfcn.h>
#include <link.h>
#include <mimalloc.h>
#include <string.h>
#include <sys/mman.h>

#include "agent/core/base/notes.h"
#include "agent/core/base/pages.h"
#include "agent/settings/settings.h"

#define SEGMENT_SIZE (32 * SW_MIB)
#define MAX_PAGE_SIZE (68 * SW_KIB) /* of mimalloc's, for the sizes that it is asked for */
/* Larger blocks are mapped directly, so that they are resident only where used, and given back at once. */
#define MAX_SMALL_SIZE (8 * SW_KIB)

struct header {
    size_t mapped_size; /* 0 for a block of mimalloc's */
    size_t padding;
};

static __typeof__(mi_zalloc) *mimalloc_allocate;
static __typeof__(mi_free) *mimalloc_free;
static bool ours_alone;
/* The highest block in each segment. A child of fork has its parent's segments and its own. */
static uintptr_t highest_used[16];

/* RTLD_NOLOAD would search the disk first. */
static bool is_loaded(void)
{
    struct dl_find_object own;
    const struct link_map *map = _dl_find_object(highest_used, &own) == 0 ? own.dlfo_link_map : NULL;
    while (map && map->l_prev)
        map = map->l_prev;
    while (map && !strstr(map->l_name, "libmimalloc"))
        map = map->l_next;
    return map;
}

void sw_private_heap_load(void)
{
    ours_alone = !is_loaded();
    void *library = dlopen(SW_MIMALLOC_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        sw_note(SW_NOTE_INFO, "the agent runs without mimalloc: %s", dlerror());
        return;
    }
    __typeof__(mi_option_set) *set_option = dlsym(library, "mi_option_set");
    /* Otherwise mimalloc's exit handler would make system calls, perhaps under a seccomp filter. */
    if (ours_alone && set_option)
        set_option(mi_option_allow_decommit, 0);
    mimalloc_free = dlsym(library, "mi_free");
    mimalloc_allocate = mimalloc_free ? dlsym(library, "mi_zalloc") : NULL;
}

static uintptr_t segment_end(uintptr_t address)
{
    return (address | (SEGMENT_SIZE - 1)) + 1;
}

static void note_use(uintptr_t block)
{
    for (size_t i = 0; block && i < SW_COUNT_OF(highest_used); i++)
        if (!highest_used[i] || segment_end(highest_used[i]) == segment_end(block)) {
            highest_used[i] = SW_MAX(highest_used[i], block);
            return;
        }
}

void sw_private_heap_shrink(void)
{
    for (size_t i = 0; mimalloc_allocate && ours_alone && i < SW_COUNT_OF(highest_used) && highest_used[i];
         i++) {
        uintptr_t unused = (highest_used[i] + MAX_PAGE_SIZE) & -SW_PAGE_SIZE,
                  end = segment_end(highest_used[i]);
        SW_SYSCALL(madvise, end - SEGMENT_SIZE, SEGMENT_SIZE, MADV_NOHUGEPAGE);
        if (unused < end)
            sw_pages_unmap((void *)unused, end - unused);
    }
    mimalloc_allocate = NULL;
}

void *sw_allocate(size_t size)
{
    struct header *header;
    size += sizeof *header;
    if (mimalloc_allocate && size <= MAX_SMALL_SIZE) {
        header = mimalloc_allocate(size);
        note_use((uintptr_t)header);
    } else if ((header = sw_pages_map(size))) {
        header->mapped_size = size;
    }
    return header ? header + 1 : NULL;
}

void sw_release(void *block)
{
    if (!block)
        return;
    struct header *header = (struct header *)block - 1;
    if (header->mapped_size)
        sw_pages_unmap(header, header->mapped_size);
    else if (mimalloc_allocate)
        mimalloc_free(header);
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
