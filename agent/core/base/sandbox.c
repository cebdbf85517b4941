#include "agent/core/base/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/prctl.h>

#include "agent/core/base/base.h"
#include "agent/core/base/text.h"

/* The agent's own system calls, and those that glibc and libunwind make for it.
 * tests/system/test_system_calls.py holds both lists against the source and against traces. */
static const uint16_t needed[] = {
    SYS_access,
    SYS_brk,
    SYS_clock_gettime,
    SYS_clock_nanosleep,
    SYS_clone,
    SYS_close,
    SYS_exit,
    SYS_fcntl,
    SYS_ftruncate,
    SYS_futex,
    SYS_getcwd,
    SYS_getdents64,
    SYS_geteuid,
    SYS_getpid,
    SYS_getpgid,
    SYS_getppid,
    SYS_getrusage,
    SYS_gettid,
    SYS_lseek,
    SYS_madvise,
    SYS_mmap,
    SYS_mprotect,
    SYS_munmap,
    SYS_newfstatat,
    SYS_openat,
    SYS_pipe2,
    SYS_ppoll,
    SYS_prctl,
    SYS_pread64,
    SYS_prlimit64,
    SYS_pwrite64,
    SYS_read,
    SYS_readlinkat,
    SYS_rt_sigaction,
    SYS_rt_sigprocmask,
    SYS_rt_sigreturn,
    SYS_rt_sigtimedwait,
    SYS_munlock,
    SYS_mremap,
    SYS_rt_tgsigqueueinfo,
    SYS_sched_yield,
    SYS_set_robust_list,
    SYS_sigaltstack,
    SYS_tgkill,
    SYS_timer_create,
    SYS_timer_delete,
    SYS_timer_settime,
    SYS_waitid,
    SYS_write,
};

/* Calls that the agent can do without, if they fail and do not kill. */
static const uint16_t useful[] = {
    SYS_bind,    SYS_connect,     SYS_getpeername, SYS_getsockname, SYS_getsockopt,
    SYS_recvmsg, SYS_sendmsg,     SYS_setsockopt,  SYS_socket,      SYS_getrandom,
    SYS_getcpu,  SYS_mkdirat,     SYS_unlinkat,    SYS_fallocate,   SYS_flock,
    SYS_clone3,  SYS_close_range, SYS_rseq,        SYS_uname,
};

#define MAX_CALL 512U

/* A bit for each call that a filter of the program's own might refuse. */
static _Atomic uint64_t refused[MAX_CALL / 64];

unsigned sw_seccomp_filters(bool expect_new)
{
    static char status[8192];
    sw_read_text(AT_FDCWD, "/proc/self/status", status, sizeof status);
    /* The new filter may kill for prctl. */
    if (!strstr(status, "\nSeccomp:"))
        return expect_new ? UINT_MAX : SW_SYSCALL(prctl, PR_GET_SECCOMP) > 0;
    if (!sw_number_after(status, "\nSeccomp:", 0))
        return 0;
    return (unsigned)sw_number_after(status, "\nSeccomp_filters:", expect_new ? UINT_MAX : 1);
}

static bool jumps(const struct sock_filter *step, uint32_t value)
{
    switch (BPF_OP(step->code)) {
    case BPF_JEQ:
        return value == step->k;
    case BPF_JGT:
        return value > step->k;
    case BPF_JGE:
        return value >= step->k;
    default:
        return value & step->k;
    }
}

/* Runs the filter for one call. Whatever depends on the arguments counts as a refusal. */
static bool allows(const struct sock_fprog *filter, uint32_t number, bool may_fail)
{
    uint32_t value = 0;
    for (size_t at = 0; at < filter->len; at++) {
        const struct sock_filter *step = &filter->filter[at];
        if (step->code == (BPF_RET | BPF_K)) {
            uint32_t action = step->k & SECCOMP_RET_ACTION_FULL;
            return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG ||
                   (may_fail && action == SECCOMP_RET_ERRNO);
        }
        if (step->code == (BPF_LD | BPF_W | BPF_ABS) && step->k == offsetof(struct seccomp_data, nr))
            value = number;
        else if (step->code == (BPF_LD | BPF_W | BPF_ABS) && step->k == offsetof(struct seccomp_data, arch))
            value = SW_SECCOMP_ARCH;
        else if (step->code == (BPF_ALU | BPF_AND | BPF_K))
            value &= step->k;
        else if (step->code == (BPF_JMP | BPF_JA))
            at += step->k;
        else if (BPF_CLASS(step->code) == BPF_JMP && BPF_SRC(step->code) == BPF_K)
            at += jumps(step, value) ? step->jt : step->jf;
        else
            return false;
    }
    return false;
}

/* Probes each page with sigprocmask: the kernel reads the new mask before it rejects `how`. */
bool sw_is_readable(uintptr_t address, size_t size)
{
    for (uintptr_t page = address & -SW_PAGE_SIZE; page < address + size; page += SW_PAGE_SIZE)
        if (!page || SW_SYSCALL(rt_sigprocmask, -1, page, NULL, sizeof(uint64_t)) == -EFAULT)
            return false;
    return address + size >= address;
}

bool sw_copy_checked(void *to, uintptr_t from, size_t size)
{
    if (!sw_is_readable(from, size))
        return false;
    sw_copy_unchecked(to, (const void *)from, size);
    return true;
}

/* NULL for a filter that cannot be read, which the kernel will refuse. */
static const struct sock_fprog *filter_at(uintptr_t program)
{
    const struct sock_fprog *filter = (const struct sock_fprog *)program;
    return sw_is_readable(program, sizeof *filter) &&
                   sw_is_readable((uintptr_t)filter->filter, filter->len * sizeof *filter->filter)
               ? filter
               : NULL;
}

void sw_filter_remember(uintptr_t program)
{
    const struct sock_fprog *filter = filter_at(program);
    for (uint32_t number = 0; filter && number < MAX_CALL; number++)
        if (!allows(filter, number, false))
            refused[number / 64] |= 1ULL << number % 64;
}

void sw_filter_remember_unknown(void)
{
    for (size_t i = 0; i < SW_COUNT_OF(refused); i++)
        refused[i] = UINT64_MAX;
}

bool sw_known_filters_allow(unsigned number)
{
    return number < MAX_CALL && !(refused[number / 64] >> number % 64 & 1);
}

bool sw_filter_spares_agent(uintptr_t program)
{
    const struct sock_fprog *filter = filter_at(program);
    if (!filter)
        return true;
    for (size_t i = 0; i < SW_COUNT_OF(needed); i++)
        if (!allows(filter, needed[i], false))
            return false;
    for (size_t i = 0; i < SW_COUNT_OF(useful); i++)
        if (!allows(filter, useful[i], true))
            return false;
    return true;
}
