/* Calls by which a program confines itself. The kernel applies most of them to the calling thread alone, and
 * refuses some to a process with two, so the watcher steps aside and comes back as a copy of the caller. */
#include <errno.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "agent/core/base/sandbox.h"
#include "agent/core/calls/descriptors.h"
#include "agent/core/glibc/assumptions.h"
#include "agent/core/glibc/single_threaded.h"
#include "agent/core/setup.h"
#include "agent/core/state/run.h"
#include "agent/core/threads/kills.h"
#include "agent/core/threads/timer.h"
#include "hooks/hook.h"
#include "hooks/poll.h"
#include "hooks/process.h"
#include "hooks/signals/raw_action.h"

#define NEEDS_ONE_THREAD (CLONE_NEWUSER | CLONE_THREAD | CLONE_SIGHAND | CLONE_VM)
#define NAMESPACES                                                                               \
    (CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP | \
     CLONE_NEWTIME)

enum precaution {
    NONE,
    OPEN_FILES = 1,
    OPEN_FILES_IF_ALONE =
        2, /* the reporter can hand out a file later; without a reporter, files must be opened now */
    STEP_ASIDE = 4,
    NEW_FILTER = 8,
    NEW_ROOT = 16,
    EVERY_THREAD = 32, /* the C library applies the call to each thread that it knows of */
};

static unsigned before_filter(bool strict, long filter)
{
    if (!strict && (!filter || sw_vfork_child_is_sandboxed))
        return NONE;
    bool watched = sw_agent_prepare(), own_memory = !sw_in_vfork_child();
    /* Reading a filter takes a system call, which an earlier filter may forbid. */
    if (!strict && own_memory && sw_known_filters_allow(SYS_rt_sigprocmask))
        sw_filter_remember((uintptr_t)filter);
    else if (own_memory)
        sw_filter_remember_unknown();
    if (!strict && watched && sw_filter_spares_agent((uintptr_t)filter))
        return OPEN_FILES_IF_ALONE | STEP_ASIDE | NEW_FILTER;
    if (strict || watched)
        sw_agent_switch_off("the program installed a seccomp filter");
    if (own_memory)
        sw_run_refuse_filter();
    return NONE;
}

static unsigned before_prctl(long option, long first, long second)
{
    switch ((int)option) {
    case PR_SET_SECCOMP:
        return before_filter(first == SECCOMP_MODE_STRICT, first == SECCOMP_MODE_FILTER ? second : 0);
    case PR_SET_TSC:
        if (first == PR_TSC_SIGSEGV)
            sw_agent_switch_off("the program forbade reading the clock");
        return NONE;
    case PR_SET_NAME:
        sw_agent.renames++;
        return NONE;
    case PR_CAP_AMBIENT:
        return first == PR_CAP_AMBIENT_IS_SET ? NONE : STEP_ASIDE;
    case PR_SET_NO_NEW_PRIVS:
    case PR_SET_KEEPCAPS:
    case PR_SET_SECUREBITS:
    case PR_CAPBSET_DROP:
        return STEP_ASIDE;
    default:
        return NONE;
    }
}

static unsigned before_limit(long resource, const struct rlimit *limit)
{
    const struct sw_lifecycle *lifecycle =
        limit && (resource == RLIMIT_AS || resource == RLIMIT_DATA) ? sw_lifecycle() : NULL;
    uint64_t soft = 0;
    if (lifecycle && sw_copy_checked(&soft, (uintptr_t)limit, sizeof soft))
        lifecycle->address_space_limited(soft);
    return NONE;
}

static unsigned precautions_for(long number, long a, long b, long c)
{
    if (number == SYS_prctl && (int)a == PR_SET_PDEATHSIG && sw_in_own_process())
        sw_parent_death_signal = (uint32_t)b;
    switch (number) {
    case SYS_prctl:
        return before_prctl(a, b, c);
    case SYS_seccomp:
        return before_filter(a == SECCOMP_SET_MODE_STRICT && !b, a == SECCOMP_SET_MODE_FILTER ? c : 0);
    /* Among other threads of the program, unshare and setns fail anyway or are meant for the one thread. */
    case SYS_unshare:
        return a & (NEEDS_ONE_THREAD | NAMESPACES) && sw_threads_living() <= 1 ? OPEN_FILES | STEP_ASIDE
                                                                               : NONE;
    case SYS_setns:
        return sw_threads_living() <= 1 ? OPEN_FILES | STEP_ASIDE : NONE;
    case SYS_landlock_restrict_self:
        return OPEN_FILES | STEP_ASIDE;
    case SYS_chroot:
    case SYS_pivot_root:
        return OPEN_FILES | NEW_ROOT;
    case SYS_capset:
    case SYS_setuid:
    case SYS_setgid:
    case SYS_setreuid:
    case SYS_setregid:
    case SYS_setresuid:
    case SYS_setresgid:
    case SYS_setgroups:
        return OPEN_FILES_IF_ALONE | STEP_ASIDE;
    case SYS_setrlimit:
        return before_limit((int)a, (const struct rlimit *)b);
    case SYS_prlimit64:
        return (int)a == 0 || (int)a == sw_agent.pid ? before_limit((int)b, (const struct rlimit *)c) : NONE;
    default:
        return NONE;
    }
}

static bool signals_can_queue(void)
{
    struct rlimit pending = {0, 0};
    SW_SYSCALL(prlimit64, 0, RLIMIT_SIGPENDING, NULL, &pending);
    return pending.rlim_cur >= 1000;
}

/* Returns those of the precautions that `afterwards` must undo or complete. */
static unsigned take(unsigned precautions)
{
    const struct sw_lifecycle *lifecycle = precautions ? sw_lifecycle() : NULL;
    /* Set beforehand, since a sample can be taken as the call that installs the filter returns. */
    if (precautions & NEW_FILTER)
        sw_agent.filtered = true;
    if (!lifecycle)
        return NONE;
    int saved_errno = errno;
    /* The C library aborts if one thread fails where another succeeds, and the watcher is a copy of whichever
     * thread last confined itself. */
    static atomic_bool threads_may_differ;
    if (precautions & EVERY_THREAD && (threads_may_differ || !signals_can_queue()))
        precautions ^= EVERY_THREAD | STEP_ASIDE;
    else if (precautions & STEP_ASIDE && !sw_is_single_threaded())
        threads_may_differ = true;
    if (precautions & OPEN_FILES || (precautions & OPEN_FILES_IF_ALONE && !sw_agent.run.has_launcher))
        lifecycle->open_files();
    if (precautions & STEP_ASIDE && !lifecycle->step_aside())
        precautions &= ~(unsigned)STEP_ASIDE;
    if (precautions & EVERY_THREAD && !sw_single_threaded_clear())
        precautions &= ~(unsigned)EVERY_THREAD;
    errno = saved_errno;
    return precautions;
}

static long afterwards(unsigned precautions, long result)
{
    /* A child of clone may have no thread-local storage, and so no errno. */
    if (!precautions)
        return result;
    int saved_errno = errno;
    if (precautions & NEW_FILTER && result >= 0)
        sw_run_accept_filter();
    if (precautions & NEW_ROOT && result == 0)
        sw_agent.moved_root = true;
    if (precautions & EVERY_THREAD)
        sw_single_threaded_restore();
    if (precautions & STEP_ASIDE)
        sw_agent.lifecycle->step_back();
    errno = saved_errno;
    return result;
}

#define CONFINES(name, parameters, arguments, precautions)          \
    SW_HOOK(int, name, parameters)                                  \
    {                                                               \
        if (!sw_has_thread_locals())                                \
            return SW_FORWARD(name, arguments);                     \
        unsigned taken = take(precautions);                         \
        return (int)afterwards(taken, SW_FORWARD(name, arguments)); \
    }
#define AS(call, a, b, c) precautions_for(SYS_##call, (long)(a), (long)(b), (long)(c))

// clang-format off
CONFINES(prctl,       (int option, long a, long b, long c, long d), (option, a, b, c, d), AS(prctl, option, a, b))
CONFINES(unshare,     (int flags), (flags), AS(unshare, flags, 0, 0))
CONFINES(setns,       (int fd, int type), (fd, type), AS(setns, 0, 0, 0))
CONFINES(chroot,      (const char *path), (path), AS(chroot, 0, 0, 0))
CONFINES(pivot_root,  (const char *root, const char *old), (root, old), AS(pivot_root, 0, 0, 0))
CONFINES(capset,      (void *header, const void *data), (header, data), AS(capset, 0, 0, 0))
CONFINES(setrlimit,   (int resource, const void *limit), (resource, limit), AS(setrlimit, resource, limit, 0))
CONFINES(setrlimit64, (int resource, const void *limit), (resource, limit), AS(setrlimit, resource, limit, 0))
CONFINES(prlimit,     (int pid, int resource, const void *limit, void *old), (pid, resource, limit, old), AS(prlimit64, pid, resource, limit))
CONFINES(prlimit64,   (int pid, int resource, const void *limit, void *old), (pid, resource, limit, old), AS(prlimit64, pid, resource, limit))

#define NEW_IDS (OPEN_FILES_IF_ALONE | EVERY_THREAD)
CONFINES(setuid,      (uid_t id), (id), NEW_IDS)
CONFINES(seteuid,     (uid_t id), (id), NEW_IDS)
CONFINES(setreuid,    (uid_t real, uid_t effective), (real, effective), NEW_IDS)
CONFINES(setresuid,   (uid_t real, uid_t effective, uid_t saved), (real, effective, saved), NEW_IDS)
CONFINES(setgid,      (gid_t id), (id), EVERY_THREAD)
CONFINES(setegid,     (gid_t id), (id), EVERY_THREAD)
CONFINES(setregid,    (gid_t real, gid_t effective), (real, effective), EVERY_THREAD)
CONFINES(setresgid,   (gid_t real, gid_t effective, gid_t saved), (real, effective, saved), EVERY_THREAD)
CONFINES(setgroups,   (size_t count, const gid_t *groups), (count, groups), EVERY_THREAD)
/* initgroups loads modules, which might start threads, so the C library must be left to keep its own count. */
CONFINES(initgroups,  (const char *user, gid_t group), (user, group), AS(setgroups, 0, 0, 0))
// clang-format on

static long unusual_syscall(long number, long a, long b, long c, long d, long e, long f);
static long epoll_syscall(long number, long a, long b, long c, long d, long e, long f);

/* The real call is made by a jump, so that clone and vfork return as they would have. */
SW_HOOK(long, syscall, (long number, long a, long b, long c, long d, long e, long f))
{
    if (number == SYS_epoll_wait || number == SYS_epoll_pwait || number == SYS_epoll_pwait2)
        return epoll_syscall(number, a, b, c, d, e, f);
    if (SW_UNLIKELY(number != SYS_futex && number != SYS_clone && number != SYS_clone3 &&
                    number != SYS_vfork && number != SYS_rt_sigreturn))
        return unusual_syscall(number, a, b, c, d, e, f);
    return SW_NEXT(syscall)(number, a, b, c, d, e, f);
}

static SW_OUT_OF_LINE long epoll_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    return sw_epoll_by_syscall(SW_NEXT(syscall), number, (const long[]){a, b, c, d, e, f}, SW_CALLER());
}

static SW_OUT_OF_LINE long unusual_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    /* A debugger kills each thread by its id, and the main thread's is the process's. */
    if (number == SYS_kill || number == SYS_tkill || number == SYS_tgkill ||
        number == SYS_pidfd_send_signal) {
        struct sw_kill *entry = number == SYS_pidfd_send_signal
                                    ? sw_kill_announce_by_pidfd((int)a, (int)b)
                                    : sw_kill_announce((int)a, (int)(number == SYS_tgkill ? c : b));
        return sw_kill_settle(entry, SW_NEXT(syscall)(number, a, b, c, d, e, f));
    }
    if (number == SYS_close)
        sw_descriptor_closing((int)a);
    if (number == SYS_close_range)
        sw_descriptors_closing((unsigned)a, (unsigned)b, (unsigned)c);
    if (number == SYS_execve || number == SYS_execveat) {
        struct sw_exec exec = sw_before_exec();
        long result = SW_NEXT(syscall)(number, a, b, c, d, e, f);
        sw_exec_failed(exec);
        return result;
    }
    /* The C library never blocks our signal, and left pending it would interrupt the next wait with an empty
     * mask. */
    uint64_t mask;
    if (number == SYS_rt_sigprocmask && b && d == sizeof mask && sw_in_own_process() &&
        sw_copy_checked(&mask, (uintptr_t)b, sizeof mask)) {
        sw_timer_mask_changing((int)a, mask);
        if (sw_relies_on(SW_GLIBC_SIGNAL_33))
            mask &= ~SW_SIGNAL_BIT;
        b = (long)&mask;
    }
    if (number == SYS_rt_sigaction && (int)a == SIGPROF)
        sw_timers_yield();
    else if (number == SYS_rt_sigtimedwait)
        sw_timers_yield_if_in((const void *)a);
    else if (number == SYS_signalfd4)
        sw_timers_yield_if_in((const void *)b);
    if (number == SYS_exit_group)
        sw_before_exit((int)a);
    else if (number == SYS_exit)
        sw_thread_end();
    else if (number == SYS_rt_sigaction && (int)a == SW_SIGNAL &&
             sw_answer_raw_action((const void *)b, (void *)c, (size_t)d))
        return 0;
    unsigned taken = take(precautions_for(number, a, b, c));
    return afterwards(taken, SW_NEXT(syscall)(number, a, b, c, d, e, f));
}
