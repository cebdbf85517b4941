/* Uses the corners of glibc's malloc family: alignment, zero sizes, overflow and usable size.
 * An agent could misalign blocks, overflow its own size arithmetic or lose a failed realloc. */
#include <malloc.h>
#include <stdint.h>

#include "tests/harmless/harmless.h"

/* Volatile, so that the compiler cannot reason the calls away. */
static volatile size_t zero = 0, huge = SIZE_MAX;
static void *volatile p, *volatile q;

static void check_block(void *block, size_t align, size_t size, const char *problem)
{
    p = block;
    check(p && (uintptr_t)p % align == 0 && malloc_usable_size(p) >= size, problem);
    memset(p, 0xab, malloc_usable_size(p));
    free(p);
}

#define OUT_OF_MEMORY(call)                   \
    (*(volatile int *)&errno = 0, q = (call), \
     check(!q && *(volatile int *)&errno == ENOMEM, "no ENOMEM from " #call))

int main(void)
{
    void *block;
    for (size_t align = 16; align <= 1 << 20; align *= 2) {
        check_block(aligned_alloc(align, align), align, align, "bad aligned_alloc block");
        check_block(memalign(align, 100), align, 100, "bad memalign block");
        check(posix_memalign(&block, align, 100) == 0, "posix_memalign failed");
        check_block(block, align, 100, "bad posix_memalign block");
        check_block(malloc(align + 1), 16, align + 1, "bad malloc block");
    }
    check_block(valloc(100), 4096, 100, "bad valloc block");
    check_block(pvalloc(100), 4096, 4096, "bad pvalloc block");
    check_block(malloc(zero), 1, 0, "bad malloc(0) block");
    check(posix_memalign(&block, 24 + zero, 100) == EINVAL, "a bad alignment was accepted");
    check(malloc_usable_size(NULL) == 0, "malloc_usable_size(NULL) is not 0");

    p = calloc(1000, 8);
    for (int i = 0; i < 8000; i++)
        check(p && ((char *)p)[i] == 0, "calloc memory is not zeroed");
    memcpy(p, "kept", sizeof "kept");
    OUT_OF_MEMORY(malloc(huge));
    OUT_OF_MEMORY(malloc(huge - 15));
    OUT_OF_MEMORY(calloc(huge / 2 + 2, 2));
    OUT_OF_MEMORY(realloc(p, huge - 7));
    OUT_OF_MEMORY(reallocarray(p, huge / 2 + 2, 2));
    check(!strcmp(p, "kept"), "a failed realloc damaged the block");
    q = realloc(p, zero);
    check(q == NULL, "realloc(p, 0) did not return null");
    puts("ok");
}
