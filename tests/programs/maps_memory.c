/* Takes memory in ways that malloc does not see. "known" leaves each function holding the MiB that its
 * comment gives; every other mode grows one part of resident memory beside 16 MiB of heap and 4 MiB of stack.
 */
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "tests/programs/subject.h"

#define MIB ((size_t)1 << 20)
#define USABLE (PROT_READ | PROT_WRITE)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)

static void *volatile kept;

static inline __attribute__((always_inline)) char *map(void *at, size_t size, int protection)
{
    char *start = mmap(at, size, protection, ANONYMOUS | MAP_NORESERVE | (at ? MAP_FIXED : 0), -1, 0);
    if (start == MAP_FAILED)
        abort();
    madvise(start, size, MADV_NOHUGEPAGE);
    return start;
}

static char *touch(char *start, size_t size)
{
    for (size_t at = 0; at < size; at += 4096)
        ((volatile char *)start)[at] = 1;
    return start;
}

static FRAME void partly_unmapped(void) /* 5 */
{
    munmap(touch(map(NULL, 8 * MIB, USABLE), 8 * MIB) + 2 * MIB, 3 * MIB);
}

static FRAME char *partly_replaced(void) /* 4 */
{
    return touch(map(NULL, 6 * MIB, USABLE), 6 * MIB);
}

static FRAME void replaces(char *start) /* 2 */
{
    touch(map(start + MIB, 2 * MIB, USABLE), 2 * MIB);
}

static FRAME char *reserves(void) /* 0 */
{
    return map(NULL, 1024 * MIB, PROT_NONE);
}

static FRAME void commits(char *start) /* 3 */
{
    mprotect(start + MIB, 3 * MIB, USABLE);
    touch(start + MIB, 3 * MIB);
}

static FRAME void barely_touches(void) /* 1 */
{
    madvise(touch(map(NULL, 256 * MIB, USABLE), 4 * MIB), 3 * MIB, MADV_DONTNEED);
}

static FRAME char *outgrown(void) /* 0 */
{
    return touch(map(NULL, MIB, USABLE), MIB);
}

static FRAME void remaps(char *start) /* 7 */
{
    touch(mremap(start, MIB, 7 * MIB, MREMAP_MAYMOVE), 7 * MIB);
}

static FRAME void moves_break(void) /* 6 */
{
    touch(sbrk(8 * MIB), 8 * MIB);
    if (brk((char *)sbrk(0) - 2 * MIB) != 0)
        abort();
}

static FRAME void mallocs(void) /* 16, once */
{
    touch(kept = malloc(16 * MIB), 16 * MIB);
}

static FRAME void *churns(void *unused) /* 0 */
{
    for (int i = 0; i < 3000; i++)
        munmap(mremap(touch(map(NULL, 8192, USABLE), 8192), 8192, 16384, MREMAP_MAYMOVE), 16384);
    return unused;
}

static FRAME void keeps_amid_churn(void) /* 2 */
{
    pthread_t threads[] = {start_thread("churn", churns, NULL), start_thread("churn", churns, NULL)};
    for (int i = 0; i < 256; i++) {
        touch(map(NULL, 8192, USABLE), 8192);
        usleep(100);
    }
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
}

static void hold_known_amounts(void)
{
    moves_break(); /* first, so that the part that it gives back cannot raise the peak */
    partly_unmapped();
    replaces(partly_replaced());
    commits(reserves());
    barely_touches();
    remaps(outgrown());
    keeps_amid_churn();
}

static FRAME void *fills_stack(void *unused)
{
    touch(__builtin_alloca(4 * MIB), 4 * MIB);
    pause();
    return unused;
}

static FRAME char *maps_table(void)
{
    return mmap(NULL, 1024 * MIB, USABLE, ANONYMOUS | MAP_NORESERVE, -1, 0); /* table */
}

/* The newest block keeps the allocator from giving back the rest. */
static void *frees_much(void *unused)
{
    static void *blocks[3072];
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++)
        blocks[i] = touch(malloc(4096), 4096);
    for (size_t i = 0; i + 1 < sizeof blocks / sizeof *blocks; i++)
        free(blocks[i]);
    return unused;
}

static void grow(int raw)
{
    start_thread("deep", fills_stack, NULL);
    pthread_join(start_thread("frees", frees_much, NULL), NULL);
    char *table = raw ? (char *)syscall(SYS_mmap, NULL, 1024 * MIB, USABLE, ANONYMOUS, -1, 0) : maps_table();
    for (size_t at = 0; at < 300 * MIB; at += MIB / 4, sleep_ms(10))
        touch(table + at, MIB / 4);
}

int main(int argc, char **argv)
{
    limit_lifetime();
    mallocs();
    if (!mode_is(argc, argv, "known")) {
        grow(mode_is(argc, argv, "raw"));
        return 0;
    }
    hold_known_amounts();
    if (argc > 2)
        sleep_ms(400); /* a child forgets the mappings if the watcher is applying changes as it forks */
    if (argc > 2 && fork() > 0) {
        wait(NULL);
        _exit(0);
    }
    sleep_ms(400);
    return 0;
}
