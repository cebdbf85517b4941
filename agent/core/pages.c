#include "agent/core/pages.h"

#include <sys/mman.h>

atomic_bool sw_pages_would_be_locked;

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
    return (void *)pages;
}

void sw_pages_unmap(void *pages, size_t size)
{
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
