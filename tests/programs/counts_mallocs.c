/* A user's own preloaded library: it wraps malloc, and says at exit whether any call reached it. */
// build: shared
#include <stdlib.h>
#include <unistd.h>

void *libc_malloc(size_t size) __asm__("__libc_malloc");

static _Atomic long calls;

void *malloc(size_t size)
{
    calls++;
    return libc_malloc(size);
}

__attribute__((destructor)) static void tell(void)
{
    static const char line[] = "malloc was wrapped\n";
    if (calls > 0)
        (void)!write(STDOUT_FILENO, line, sizeof line - 1);
}
