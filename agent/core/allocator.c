#include "agent/core/allocator.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <malloc.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/single_threaded.h>
#include <unistd.h>

#include "agent/core/agent.h"
#include "agent/core/notes.h"
#include "agent/core/real.h"

/* Blocks from before the change stay the C library's, and are known by their address. */
static uintptr_t old_heap_start, old_heap_size;

static struct allocator {
    __typeof__(malloc) *allocate;
    __typeof__(free) *release;
    __typeof__(realloc) *resize;
    __typeof__(malloc_usable_size) *size_of;
} libc, mimalloc;

static bool is_old(const void *block)
{
    return SW_UNLIKELY((uintptr_t)block - old_heap_start < old_heap_size);
}

static void free_either(void *block)
{
    if (is_old(block))
        libc.release(block);
    else
        mimalloc.release(block);
}

static size_t size_of_either(void *block)
{
    return is_old(block) ? libc.size_of(block) : mimalloc.size_of(block);
}

static SW_OUT_OF_LINE void *move_old_block(void *block, size_t size)
{
    void *moved = mimalloc.allocate(size);
    if (moved) {
        size_t old_size = libc.size_of(block);
        memcpy(moved, block, SW_MIN(size, old_size));
        libc.release(block);
    }
    return moved;
}

static void *realloc_either(void *block, size_t size)
{
    /* Programs free a block this way, and mimalloc would return a new one. */
    if (SW_UNLIKELY(!size && block)) {
        free_either(block);
        return NULL;
    }
    return block && is_old(block) ? move_old_block(block, size) : mimalloc.resize(block, size);
}

static bool find(void *library, struct allocator *found)
{
    *found = (struct allocator){dlsym(library, "malloc"), dlsym(library, "free"), dlsym(library, "realloc"),
                                dlsym(library, "malloc_usable_size")};
    return found->allocate && found->release && found->resize && found->size_of;
}

static bool same_module(void *one, void *other)
{
    struct dl_find_object first, second;
    return _dl_find_object(one, &first) == 0 && _dl_find_object(other, &second) == 0 &&
           first.dlfo_link_map == second.dlfo_link_map;
}

static bool only_libc_allocates(void)
{
    return same_module(dlsym(RTLD_DEFAULT, "malloc"), &libc) && find(RTLD_NEXT, &libc) &&
           same_module((void *)libc.allocate, (void *)gnu_get_libc_version());
}

/* Without threads or large blocks, all that the C library has handed out lies between the program and the
 * break. */
static bool bound_old_heap(void)
{
    void *probe = libc.allocate(1);
    struct mallinfo2 heap = mallinfo2();
    uintptr_t start = getauxval(AT_PHDR), end = (uintptr_t)sbrk(0);
    old_heap_start = start;
    old_heap_size = end > start ? end - start : 0;
    bool bounded = is_old(probe) && !heap.hblks && heap.arena <= old_heap_size;
    libc.release(probe);
    return bounded;
}

static const char *change_allocator(void)
{
    static const char *const plain[] = {"malloc", "calloc",  "aligned_alloc", "memalign",
                                        "valloc", "pvalloc", "posix_memalign"};
    if (!sw_real_resolve() || !only_libc_allocates())
        return "it brings its own allocator";
    if (sw_agent.short_of_space)
        return "its address space is limited";
    if (!__libc_single_threaded)
        return "a library started a thread before the agent began";
    void *library = dlopen(SW_MIMALLOC_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (!library || !find(library, &mimalloc))
        return SW_MIMALLOC_LIBRARY " does not load";
    void *functions[SW_COUNT_OF(plain)];
    for (size_t i = 0; i < SW_COUNT_OF(plain); i++)
        if (!same_module(functions[i] = dlsym(library, plain[i]), (void *)mimalloc.allocate))
            return SW_MIMALLOC_LIBRARY " was not built to stand in for malloc";
    if (!bound_old_heap())
        return "a library allocated outside the main heap before the agent began";
    sw_real_replace("free", (void *)free_either);
    sw_real_replace("realloc", (void *)realloc_either);
    sw_real_replace("malloc_usable_size", (void *)size_of_either);
    for (size_t i = 0; i < SW_COUNT_OF(plain); i++)
        sw_real_replace(plain[i], functions[i]);
    return NULL;
}

void sw_allocator_use_mimalloc(void)
{
    const char *obstacle = change_allocator();
    if (obstacle)
        sw_note(SW_NOTE_FEATURE_OFF, "the process does not run on mimalloc, because %s", obstacle);
}
