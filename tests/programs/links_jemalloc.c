/* Prints how many bytes jemalloc itself saw allocated and freed.
 * link: -l:libjemalloc.so.2
 */
#include <malloc.h>
#include <stdint.h>

#include "tests/programs/subject.h"

#define SIZE ((size_t)1 << 16) /* one of its size classes */

int mallctl(const char *name, void *old, size_t *old_size, void *new, size_t new_size);

static uint64_t count(const char *name)
{
    uint64_t value = 0;
    if (mallctl(name, &value, &(size_t){sizeof value}, NULL, 0) != 0)
        abort();
    return value;
}

int main(void)
{
    uint64_t allocated = count("thread.allocated"), freed = count("thread.deallocated");
    for (int round = 0; round < 100; round++) {
        void *volatile nothing = NULL, *aligned = NULL;
        if (posix_memalign(&aligned, 64, SIZE) != 0)
            abort();
        void *volatile blocks[] = {malloc(SIZE),
                                   calloc(1, SIZE),
                                   realloc(nothing, SIZE),
                                   aligned_alloc(64, SIZE),
                                   memalign(64, SIZE),
                                   valloc(SIZE),
                                   aligned};
        for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++)
            free(blocks[i]);
    }
    allocated = count("thread.allocated") - allocated;
    freed = count("thread.deallocated") - freed;
    printf("%lu %lu\n", allocated, freed);
}
