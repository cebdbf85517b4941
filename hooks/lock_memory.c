/* mlockall counts every reserved page against the user's limit, the agent's too. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "agent/core/base/pages.h"
#include "agent/core/base/text.h"
#include "hooks/hook.h"

struct locking {
    uintptr_t start, end, agent_start, agent_end;
    size_t total;
    unsigned flags;
    bool only_count;
    bool failed;
};

static void lock_range(struct locking *locking, uintptr_t start, uintptr_t end)
{
    if (start >= end)
        return;
    locking->total += end - start;
    locking->failed |= !locking->only_count && SW_SYSCALL(mlock2, start, end - start, locking->flags) < 0;
}

/* The agent's mappings are its library, and those with neither swap reserved nor huge pages. */
static bool lock_unless_ours(char *line, void *context)
{
    struct locking *locking = context;
    const char *rest = line;
    uintptr_t start = sw_take_number(&rest, 16);
    if (*rest++ == '-') {
        locking->start = start;
        locking->end = sw_take_number(&rest, 16);
    } else if (strncmp(line, "VmFlags:", 8) == 0 && strstr(line, " rd") && !strstr(line, " io") &&
               !(strstr(line, " nr") && strstr(line, " nh"))) {
        lock_range(locking, locking->start, SW_MIN(locking->end, locking->agent_start));
        lock_range(locking, SW_MAX(locking->start, locking->agent_end), locking->end);
    }
    return !locking->failed;
}

static bool visit_mappings(struct locking *locking)
{
    char line[512];
    struct dl_find_object own;
    if (_dl_find_object(&sw_agent, &own) == 0) {
        locking->agent_start = (uintptr_t)own.dlfo_map_start;
        locking->agent_end = (uintptr_t)own.dlfo_map_end;
    }
    return sw_read_lines(AT_FDCWD, "/proc/self/smaps", line, sizeof line, lock_unless_ours, locking) &&
           !locking->failed;
}

static bool lock_one_by_one(int flags)
{
    struct locking counting = {.only_count = true},
                   locking = {.flags = flags & MCL_ONFAULT ? MLOCK_ONFAULT : 0};
    struct rlimit limit = {0, 0};
    SW_SYSCALL(prlimit64, 0, RLIMIT_MEMLOCK, NULL, &limit);
    return visit_mappings(&counting) && counting.total <= limit.rlim_cur && visit_mappings(&locking) &&
           (!(flags & MCL_FUTURE) || SW_SYSCALL(mlockall, flags & ~MCL_CURRENT) == 0);
}

SW_HOOK(int, mlockall, (int flags))
{
    const struct sw_lifecycle *lifecycle = sw_lifecycle();
    if (lifecycle) {
        lifecycle->address_space_limited(SW_MIN_ADDRESS_SPACE);
        sw_pages_would_be_locked |= (flags & MCL_FUTURE) != 0;
    }
    int saved_errno = errno;
    int result = SW_NEXT(mlockall)(flags);
    if (result == 0 || errno != ENOMEM || !lifecycle || sw_agent.filtered || !lock_one_by_one(flags))
        return result;
    errno = saved_errno;
    return 0;
}
