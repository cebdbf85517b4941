/* Helpers of the programs that lock their memory. */
#pragma once
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "tests/harmless/sandbox.h"

enum { MIB = 1 << 20, USUAL_LOCK_LIMIT = 8 * MIB };

/* False if the machine allows less than the usual limit. */
static inline int take_usual_lock_limit(void)
{
    int limited = setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){USUAL_LOCK_LIMIT, USUAL_LOCK_LIMIT}) == 0;
    if (geteuid() == 0 && setuid(NOBODY) != 0)
        return 0;
    return limited;
}

static inline int is_locked(const void *address)
{
    FILE *maps = fopen("/proc/self/smaps", "r");
    check(maps != NULL, "cannot read smaps");
    char line[512];
    int inside = 0, locked = 0;
    while (fgets(line, sizeof line, maps)) {
        char *rest;
        uintptr_t start = strtoul(line, &rest, 16);
        if (*rest == '-')
            inside = start <= (uintptr_t)address && (uintptr_t)address < strtoul(rest + 1, NULL, 16);
        else if (inside && strncmp(line, "VmFlags:", 8) == 0)
            locked = strstr(line, " lo ") != NULL;
    }
    fclose(maps);
    return locked;
}

static inline char *map(size_t size, int protection, int flags)
{
    char *pages = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    check(pages != MAP_FAILED, "no room is left under the limit");
    return pages;
}

/* Maps so much that the program fits under the limit, but not together with an agent. */
static inline void lock_everything(void)
{
    enum { GUARD_INSTALL = 102 }; /* Linux 6.13 */
    static char secret[64] = "secret";
    char *heap = malloc(100), *reserved = map(MIB / 4, PROT_NONE, 0);
    char *sparse = map(2 * MIB, PROT_READ | PROT_WRITE, MAP_NORESERVE);
    char *guarded = map(MIB / 4, PROT_READ | PROT_WRITE, MAP_STACK);
    madvise(sparse, 2 * MIB, MADV_NOHUGEPAGE);
    madvise(guarded, 4096, GUARD_INSTALL);
    check(mlockall(MCL_CURRENT | MCL_FUTURE) == 0, "mlockall failed");
    const void *places[] = {secret, heap, &heap, reserved, sparse, guarded, map(MIB, PROT_READ, 0)};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++)
        check(is_locked(places[i]), "some memory is not locked");
    free(heap);
}
