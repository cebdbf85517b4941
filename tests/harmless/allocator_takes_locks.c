/* Has an allocator of its own that locks a mutex, as one linked with jemalloc does. Whatever allocates while
 * the mutex's hook is still looking for the real function comes back into that hook. */
#include "tests/harmless/harmless.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct cell {
    _Alignas(16) size_t size;
} cells[1 << 20];
static size_t used;

static void *allocate(size_t size)
{
    size_t count = size / sizeof *cells + 2;
    pthread_mutex_lock(&lock);
    struct cell *first = count <= sizeof cells / sizeof *cells - used ? &cells[used] : NULL;
    used += first ? count : 0;
    pthread_mutex_unlock(&lock);
    if (first)
        first->size = size;
    return first ? first + 1 : NULL;
}

void *malloc(size_t size)
{
    return allocate(size);
}

void *calloc(size_t count, size_t size)
{
    return allocate(count * size);
}

void *realloc(void *old, size_t size)
{
    void *block = allocate(size);
    size_t kept = old ? ((struct cell *)old)[-1].size : 0;
    return block && kept ? memcpy(block, old, kept < size ? kept : size) : block;
}

void free(void *block)
{
    (void)block;
}

static void allocate_early(void)
{
    check(allocate(1) != NULL, "the first allocation failed");
}
__attribute__((section(".preinit_array"), used)) static void (*early)(void) = allocate_early;

int main(void)
{
    check(used > 0, "nothing was allocated before main");
    puts("ok");
}
