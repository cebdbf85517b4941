/* Defines its own malloc, guarded by a pthread mutex and fed by mmap. An agent's lock and mmap
 * hooks then run inside malloc, and any allocation they make comes straight back here. */
#include <stdint.h>
#include <sys/mman.h>

#include "tests/harmless/harmless.h"

enum { ARENA = 256 << 20 };
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static char *arena;
static size_t used;

void *memalign(size_t align, size_t size)
{
    char *block = NULL;
    align = align < 16 ? 16 : align;
    pthread_mutex_lock(&mutex);
    if (!arena)
        arena = mmap(NULL, ARENA, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (arena != MAP_FAILED && size < ARENA && align < ARENA && used + 16 + align + size < ARENA) {
        block = (char *)(((uintptr_t)arena + used + 16 + align - 1) & -align);
        ((size_t *)block)[-1] = size;
        used = block + size - arena;
    }
    pthread_mutex_unlock(&mutex);
    return block;
}

void *malloc(size_t size)
{
    return memalign(16, size);
}
void *aligned_alloc(size_t align, size_t size)
{
    return memalign(align, size);
}
size_t malloc_usable_size(void *p)
{
    return p ? ((size_t *)p)[-1] : 0;
}

int posix_memalign(void **out, size_t align, size_t size)
{
    return (*out = memalign(align, size)) ? 0 : ENOMEM;
}

/* Blocks are never reused, so they start out zeroed. */
void *calloc(size_t count, size_t size)
{
    return __builtin_mul_overflow(count, size, &size) ? NULL : memalign(16, size);
}

void free(void *p)
{
    check(!p || (uintptr_t)p - (uintptr_t)arena < ARENA, "freeing another allocator's block");
}

void *realloc(void *p, size_t size)
{
    size_t old = malloc_usable_size(p);
    void *block = memalign(16, size);
    if (block && p)
        memcpy(block, p, old < size ? old : size);
    return block;
}

static void *worker(void *arg)
{
    long end = cpu_ms() + 200;
    for (int i = 0; i < 200000 && cpu_ms() < end; i++) {
        char *text;
        check(asprintf(&text, "%d", i) > 0, "asprintf failed");
        free(text);
    }
    return arg;
}

int main(void)
{
    pthread_t t = start(worker, NULL);
    worker(NULL);
    pthread_join(t, NULL);
    puts("ok");
}
