#include "agent/core/heap/allocator.h"

#include <dlfcn.h>
#include <errno.h>
#include <gnu/libc-version.h>
#include <malloc.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "agent/core/base/notes.h"
#include "agent/core/base/pages.h"
#include "agent/core/base/real.h"
#include "agent/core/glibc/single_threaded.h"
#include "agent/core/state/agent.h"

/* Blocks from before the change stay the C library's, and are known by their address. */
static uintptr_t old_heap_start, old_heap_size;

static struct allocator {
    __typeof__(malloc) *allocate;
    __typeof__(calloc) *allocate_zeroed;
    __typeof__(memalign) *allocate_aligned;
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

/* mimalloc 2.0.9 takes a block whose size is a multiple of the alignment to be aligned, and some are not. */
static void *checked_memalign(size_t alignment, size_t size)
{
    /* The C library takes any alignment, and rounds it up to a power of two. */
    if (alignment > SIZE_MAX / 2 + 1) {
        errno = EINVAL;
        return NULL;
    }
    alignment =
        alignment <= sizeof(void *) ? sizeof(void *) : (size_t)1 << (64 - __builtin_clzl(alignment - 1));
    void *block = mimalloc.allocate_aligned(alignment, size);
    if (!((uintptr_t)block & (alignment - 1)))
        return block;
    mimalloc.release(block);
    return mimalloc.allocate_aligned(alignment, size | 1);
}

static int checked_posix_memalign(void **result, size_t alignment, size_t size)
{
    if (alignment < sizeof(void *) || alignment & (alignment - 1))
        return EINVAL;
    void *block = checked_memalign(alignment, size);
    if (!block)
        return ENOMEM;
    *result = block;
    return 0;
}

static void *checked_valloc(size_t size)
{
    return checked_memalign(SW_PAGE_SIZE, size);
}

static void *checked_pvalloc(size_t size)
{
    size_t rounded = (size + SW_PAGE_SIZE - 1) & -SW_PAGE_SIZE;
    return checked_valloc(SW_MAX(rounded, size));
}

/* mimalloc leaves errno alone when it has no block to give. */
static void set_errno(int error, void *unused)
{
    (void)unused;
    if (error == ENOMEM || error == EOVERFLOW)
        errno = ENOMEM;
}

static void *checked_calloc(size_t count, size_t size)
{
    size_t total;
    return mimalloc.allocate_zeroed(1, __builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total);
}

static bool find(void *library, struct allocator *found)
{
    *found = (struct allocator){dlsym(library, "malloc"),   dlsym(library, "calloc"),
                                dlsym(library, "memalign"), dlsym(library, "free"),
                                dlsym(library, "realloc"),  dlsym(library, "malloc_usable_size")};
    return found->allocate && found->allocate_zeroed && found->allocate_aligned && found->release &&
           found->resize && found->size_of;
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

static void redirect_hooks(void)
{
    sw_real_replace("free", (void *)free_either);
    sw_real_replace("realloc", (void *)realloc_either);
    sw_real_replace("malloc_usable_size", (void *)size_of_either);
    sw_real_replace("malloc", (void *)mimalloc.allocate);
    sw_real_replace("calloc", (void *)checked_calloc);
    sw_real_replace("memalign", (void *)checked_memalign);
    sw_real_replace("aligned_alloc", (void *)checked_memalign);
    sw_real_replace("posix_memalign", (void *)checked_posix_memalign);
    sw_real_replace("valloc", (void *)checked_valloc);
    sw_real_replace("pvalloc", (void *)checked_pvalloc);
}

static void *open_mimalloc(void)
{
    static const char *const files[] = {SW_MIMALLOC_LIBRARIES};
    void *library = NULL;
    for (size_t i = 0; !library && i < SW_COUNT_OF(files); i++)
        library = dlopen(files[i], RTLD_NOW | RTLD_LOCAL);
    return library;
}

/* From 2.1 on, mimalloc reserves 1 GiB at once, which leaves nothing to a program that then lowers RLIMIT_AS.
 * The options' numbers differ between versions and their names do not, so the size is put in the environment
 * while the library loads. The user's own value comes earlier, and wins. */
static void *open_mimalloc_with_small_arenas(void)
{
    char **original = environ;
    size_t count = 0;
    while (original && original[count])
        count++;
    size_t size = (count + 2) * sizeof *original;
    char **extended = sw_pages_map(size);
    if (!extended)
        return NULL;
    for (size_t i = 0; i < count; i++)
        extended[i] = original[i];
    extended[count] = (char *)"MIMALLOC_ARENA_RESERVE=64MiB";
    environ = extended;
    void *library = open_mimalloc();
    environ = original;
    sw_pages_unmap(extended, size);
    return library;
}

static const char *change_allocator(void)
{
    if (!sw_real_resolve() || !only_libc_allocates())
        return "it brings its own allocator";
    if (sw_agent.short_of_space)
        return "its address space is limited";
    if (!sw_is_single_threaded())
        return "a library started a thread before the agent began";
    void *library = open_mimalloc_with_small_arenas();
    if (!library || !find(library, &mimalloc))
        return "libmimalloc does not load";
    if (mimalloc.allocate == libc.allocate)
        return "libmimalloc was not built to stand in for malloc";
    if (!bound_old_heap())
        return "a library allocated outside the main heap before the agent began";
    void (*register_error)(void (*)(int, void *), void *) = dlsym(library, "mi_register_error");
    if (register_error)
        register_error(set_errno, NULL);
    redirect_hooks();
    return NULL;
}

void sw_allocator_use_mimalloc(void)
{
    const char *obstacle = change_allocator();
    if (obstacle)
        sw_note(SW_NOTE_FEATURE_OFF, "the process does not run on mimalloc, because %s", obstacle);
}
