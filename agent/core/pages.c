#include "agent/core/pages.h"

#include <sys/mman.h>

void *sw_pages_map(size_t size)
{
    long pages = SW_SYSCALL(mmap, NULL, size, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages < 0)
        return NULL;
    /* One touched byte must not cost a huge page. */
    if (size >= SW_MIB)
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
