#include "agent/core/base/pages.h"

#include <sys/mman.h>

atomic_bool sw_pages_would_be_locked;

static struct {
    _Atomic uintptr_t start, end;
} listed[1024];

static void list(uintptr_t start, size_t size)
{
    for (size_t i = 0; i < SW_COUNT_OF(listed); i++) {
        uintptr_t none = 0;
        if (!listed[i].start && atomic_compare_exchange_strong(&listed[i].start, &none, start)) {
            listed[i].end = start + size;
            return;
        }
    }
}

static void unlist(uintptr_t start)
{
    for (size_t i = 0; i < SW_COUNT_OF(listed); i++)
        if (listed[i].start == start) {
            listed[i].end = 0;
            listed[i].start = 0;
            return;
        }
}

bool sw_pages_next(size_t *position, uintptr_t *start, uintptr_t *end)
{
    while (*position < SW_COUNT_OF(listed)) {
        size_t i = (*position)++;
        *start = listed[i].start;
        *end = listed[i].end;
        if (*start && *start < *end && *start == listed[i].start)
            return true;
    }
    return false;
}

void *sw_pages_map(size_t size)
{
    const int usable = PROT_READ | PROT_WRITE;
    bool unlock = sw_pages_would_be_locked;
    long pages = SW_SYSCALL(mmap, NULL, unlock ? SW_PAGE_SIZE : size, unlock ? PROT_NONE : usable,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages > 0 && unlock) {
        SW_SYSCALL(munlock, pages, SW_PAGE_SIZE);
        SW_SYSCALL(mprotect, pages, SW_PAGE_SIZE, usable);
        long grown = SW_SYSCALL(mremap, pages, SW_PAGE_SIZE, size, MREMAP_MAYMOVE);
        if (grown < 0)
            sw_pages_unmap((void *)pages, SW_PAGE_SIZE);
        pages = grown;
    }
    if (pages < 0)
        return NULL;
    /* One touched byte must not cost a huge page. */
    SW_SYSCALL(madvise, pages, size, MADV_NOHUGEPAGE);
    list((uintptr_t)pages, size);
    return (void *)pages;
}

void *sw_pages_lock_file(int file, size_t size)
{
    long pages = SW_SYSCALL(mmap, NULL, size, PROT_READ, MAP_PRIVATE | MAP_LOCKED, file, 0);
    if (pages < 0)
        return NULL;
    list((uintptr_t)pages, size);
    return (void *)pages;
}

void sw_pages_unmap(void *pages, size_t size)
{
    unlist((uintptr_t)pages);
    SW_SYSCALL(munmap, pages, size);
}

void *sw_pages_once(_Atomic(void *) *slot, size_t size)
{
    void *theirs = atomic_load_explicit(slot, memory_order_acquire);
    if (theirs)
        return theirs;
    void *ours = sw_pages_map(size);
    if (!ours || atomic_compare_exchange_strong(slot, &theirs, ours))
        return ours;
    sw_pages_unmap(ours, size);
    return theirs;
}
