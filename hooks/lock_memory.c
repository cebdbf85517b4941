/* mlockall counts every reserved page against the user's limit, the agent's too. Where the program's own
 * pages fit, the hook locks them one mapping at a time. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "agent/abi/ring.h"
#include "agent/core/base/pages.h"
#include "agent/core/base/sandbox.h"
#include "agent/core/base/text.h"
#include "hooks/hook.h"

#define NO_CALL (-1L)

/* The bounds of the agent's library, from the linker. */
extern const char sw_library_start[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));
extern const char sw_library_end[] __asm__("_end") __attribute__((visibility("hidden")));

struct range {
    uintptr_t start, end;
};

/* One pass over the mappings. */
struct pass {
    long lock_call; /* for the program's pages, or NO_CALL */
    unsigned lock_flags;
    bool unlocks_agents;
    size_t programs_bytes;
    bool failed;
};

/* The agent's lowest range that overlaps `within`, cut to fit; or an empty one at its end. */
static struct range first_of_agents(struct range within)
{
    struct range first = {within.end, within.end};
    struct range own = {(uintptr_t)sw_library_start, (uintptr_t)sw_library_end};
    size_t position = 0;
    do {
        uintptr_t start = SW_MAX(own.start, within.start),
                  end = SW_MIN((own.end + SW_PAGE_SIZE - 1) & -SW_PAGE_SIZE, within.end);
        if (start < end && start < first.start)
            first = (struct range){start, end};
    } while (sw_pages_next(&position, &own.start, &own.end));
    return first;
}

static void visit_programs(struct pass *pass, uintptr_t start, size_t size)
{
    pass->programs_bytes += size;
    if (!size || pass->lock_call == NO_CALL)
        return;
    /* Having locked a range, mlock says ENOMEM for a page that it cannot bring in, which mlockall passes
     * over: an inaccessible one, or the guard that glibc 2.43 puts inside a thread's stack. */
    long result = sw_syscall(pass->lock_call, (long)start, (long)size, pass->lock_flags, 0, 0, 0);
    pass->failed |= result < 0 && result != -ENOMEM;
}

static void visit_agents(struct pass *pass, uintptr_t start, size_t size)
{
    if (size && pass->unlocks_agents)
        SW_SYSCALL(munlock, start, size);
}

static bool visit_mapping(char *line, void *context)
{
    struct pass *pass = context;
    const char *text = line;
    struct range rest = {.start = sw_take_number(&text, 16)};
    if (*text++ != '-' || (intptr_t)rest.start < 0) /* the kernel's [vsyscall] */
        return true;
    rest.end = sw_take_number(&text, 16);
    bool is_ring = strstr(text, " " SW_SHM_DIRECTORY "/" SW_RING_PREFIX);
    while (rest.start < rest.end) {
        struct range own = is_ring ? rest : first_of_agents(rest);
        visit_programs(pass, rest.start, own.start - rest.start);
        visit_agents(pass, own.start, own.end - own.start);
        rest.start = own.end;
    }
    return !pass->failed;
}

static bool make_pass(struct pass *pass)
{
    char line[512];
    return sw_read_lines(AT_FDCWD, "/proc/thread-self/maps", line, sizeof line, visit_mapping, pass) &&
           !pass->failed;
}

static bool known_filters_allow_all(const uint16_t *calls, size_t count)
{
    while (count && sw_known_filters_allow(calls[count - 1]))
        count--;
    return !count;
}

/* A filter from before the program began cannot be read and may kill, so a copy of the process tries the
 * call. The copy sends no SIGCHLD, and the program's wait does not see it. */
static bool copy_survives(long call)
{
    static const uint16_t calls[] = {SYS_clone, SYS_rt_sigprocmask, SYS_prctl, SYS_exit, SYS_waitid};
    if (!known_filters_allow_all(calls, SW_COUNT_OF(calls)))
        return false;
    uint64_t all = ~0ULL, before = 0;
    SW_SYSCALL(rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all);
    long copy = SW_SYSCALL(clone, 0);
    if (copy == 0) {
        SW_SYSCALL(prctl, PR_SET_DUMPABLE, 0);
        /* Any other answer from mlockall is the filter's, which the program would get unwatched too. */
        bool refused = SW_SYSCALL(mlockall, 0) != -EINVAL || sw_syscall(call, 0, 0, 0, 0, 0, 0) != 0;
        SW_SYSCALL(exit, refused);
    }
    siginfo_t end = {0};
    if (copy > 0)
        SW_SYSCALL(waitid, P_PID, copy, &end, WEXITED | __WALL, NULL);
    SW_SYSCALL(rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof all);
    return end.si_code == CLD_EXITED && end.si_status == 0;
}

/* Where nothing has forked under the inherited filter, it may kill for the copy. It is then trusted with
 * mlock, which is as old as mlockall and munlock. */
static bool may_call(uint16_t call)
{
    if (!sw_known_filters_allow(call))
        return false;
    if (!sw_agent.run.filters)
        return true;
    bool has_forked = sw_agent.run.has_launcher || sw_agent.pid != sw_agent.run.root_pid;
    return has_forked ? copy_survives(call) : call == SYS_mlock;
}

static long choose_lock_call(void)
{
    return may_call(SYS_mlock2) ? SYS_mlock2 : may_call(SYS_mlock) ? SYS_mlock : NO_CALL;
}

/* Whether there is a limit, and the program's own pages are within it. */
static bool program_fits(void)
{
    static const uint16_t calls[] = {SYS_prlimit64, SYS_openat, SYS_read, SYS_close, SYS_mlockall};
    struct pass counting = {.lock_call = NO_CALL};
    struct rlimit limit = {0, 0};
    if (!known_filters_allow_all(calls, SW_COUNT_OF(calls)))
        return false;
    SW_SYSCALL(prlimit64, 0, RLIMIT_MEMLOCK, NULL, &limit);
    return limit.rlim_cur != RLIM_INFINITY && make_pass(&counting) &&
           counting.programs_bytes <= limit.rlim_cur;
}

/* What the agent has locked would be missing from the program's allowance. No copy tries munlock,
 * which the agent needs anyway: a fork would make the pages that were just locked fault again. */
static void unlock_agents(void)
{
    if (sw_known_filters_allow(SYS_munlock))
        make_pass(&(struct pass){.lock_call = NO_CALL, .unlocks_agents = true});
}

static bool lock_one_by_one(int flags)
{
    struct pass locking = {.lock_call = choose_lock_call(),
                           .lock_flags = flags & MCL_ONFAULT ? MLOCK_ONFAULT : 0};
    return locking.lock_call != NO_CALL && make_pass(&locking) &&
           (!(flags & MCL_FUTURE) || SW_SYSCALL(mlockall, flags & ~MCL_CURRENT) == 0);
}

SW_HOOK(int, mlockall, (int flags))
{
    int saved_errno = errno;
    const struct sw_lifecycle *lifecycle = sw_agent_prepare() ? sw_lifecycle() : NULL;
    if (lifecycle) {
        lifecycle->address_space_limited(SW_MIN_ADDRESS_SPACE);
        sw_pages_would_be_locked |= (flags & MCL_FUTURE) != 0;
    }
    errno = saved_errno;
    int result = SW_NEXT(mlockall)(flags);
    if (!(flags & MCL_CURRENT) || (result != 0 && errno != ENOMEM) || !program_fits())
        return result;
    unlock_agents();
    if (result != 0 && !lock_one_by_one(flags))
        return result;
    errno = saved_errno;
    return 0;
}
