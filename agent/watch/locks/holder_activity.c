/* What a lock's holder is doing, from the system call or hooked call that it is in. */
#include <sys/stat.h>
#include <sys/syscall.h>

#include "agent/core/base/text.h"
#include "agent/watch/inspect/blocked.h"
#include "agent/watch/inspect/host.h"
#include "agent/watch/locks/lock_holders.h"

static enum sw_holder_activity of_reading(int tid, uint64_t fd)
{
    char path[48];
    struct stat file = {0};
    sw_put_text(path, sizeof path, "task/%d/fd/%d", tid, (int)fd);
    SW_SYSCALL(newfstatat, sw_proc_directory, path, &file, 0);
    return S_ISREG(file.st_mode) || S_ISBLK(file.st_mode) ? SW_HOLDER_DOES_IO : SW_HOLDER_AWAITS_INPUT;
}

// clang-format off
static enum sw_holder_activity of_system_call(int tid, const struct sw_blocked *blocked)
{
    switch (blocked->call) {
    case SYS_nanosleep: case SYS_clock_nanosleep:
        return SW_HOLDER_SLEEPS;
#ifdef SYS_open /* newer processors have only the successors of these calls */
    case SYS_open: case SYS_rename: case SYS_unlink:
        return SW_HOLDER_DOES_IO;
    case SYS_epoll_wait: case SYS_pause:
        return SW_HOLDER_AWAITS_INPUT;
    case SYS_select:
        return blocked->arguments[0] ? SW_HOLDER_AWAITS_INPUT : SW_HOLDER_SLEEPS;
    case SYS_poll:
#endif
    case SYS_ppoll:
        return blocked->arguments[1] ? SW_HOLDER_AWAITS_INPUT : SW_HOLDER_SLEEPS;
    case SYS_pselect6:
        return blocked->arguments[0] ? SW_HOLDER_AWAITS_INPUT : SW_HOLDER_SLEEPS;
    case SYS_read: case SYS_readv:
        return of_reading(tid, blocked->arguments[0]);
    case SYS_accept: case SYS_accept4: case SYS_recvfrom: case SYS_recvmsg: case SYS_recvmmsg:
    case SYS_epoll_pwait: case SYS_epoll_pwait2: case SYS_msgrcv: case SYS_mq_timedreceive:
    case SYS_rt_sigsuspend: case SYS_rt_sigtimedwait:
        return SW_HOLDER_AWAITS_INPUT;
    case SYS_pread64: case SYS_preadv: case SYS_write: case SYS_writev: case SYS_pwrite64: case SYS_pwritev:
    case SYS_sendto: case SYS_sendmsg: case SYS_sendmmsg: case SYS_sendfile: case SYS_splice: case SYS_connect:
    case SYS_openat: case SYS_close: case SYS_fsync: case SYS_fdatasync: case SYS_msync:
    case SYS_sync_file_range: case SYS_ftruncate: case SYS_fallocate:
        return SW_HOLDER_DOES_IO;
    case SYS_futex:
        return SW_HOLDER_AWAITS_THREAD;
    default:
        return SW_HOLDER_IS_BLOCKED;
    }
}

static enum sw_holder_activity of_hooked_call(enum sw_wait_kind kind)
{
    switch (kind) {
    case SW_WAIT_READ: case SW_WAIT_WRITE: case SW_WAIT_OPEN: case SW_WAIT_CLOSE: case SW_WAIT_SYNC:
    case SW_WAIT_CONNECT:
        return SW_HOLDER_DOES_IO;
    case SW_WAIT_ACCEPT: case SW_WAIT_POLL:
        return SW_HOLDER_AWAITS_INPUT;
    case SW_WAIT_CONDITION: case SW_WAIT_TIMED_CONDITION: case SW_WAIT_SEMAPHORE: case SW_WAIT_BARRIER:
    case SW_WAIT_JOIN:
        return SW_HOLDER_AWAITS_THREAD;
    default:
        return SW_HOLDER_RUNS;
    }
}
// clang-format on

struct sw_holder_doing sw_holder_doing(struct sw_thread *thread)
{
    enum sw_wait_kind kind = SW_CALL_KIND(SW_PEEK(thread->call.tag));
    if (SW_IS_LOCK_WAIT(kind))
        return (struct sw_holder_doing){SW_HOLDER_AWAITS_LOCK, false};
    struct sw_blocked blocked;
    enum sw_activity activity = sw_thread_activity(thread->tid, &blocked);
    if (activity == SW_BLOCKED)
        return (struct sw_holder_doing){of_system_call(thread->tid, &blocked),
                                        blocked.call == SYS_accept || blocked.call == SYS_accept4 ||
                                            blocked.call == SYS_epoll_wait ||
                                            blocked.call == SYS_epoll_pwait};
    if (activity == SW_UNSEEN && kind == SW_WAIT_READ)
        return (struct sw_holder_doing){SW_HOLDER_AWAITS_INPUT, false};
    return (struct sw_holder_doing){of_hooked_call(kind), kind == SW_WAIT_ACCEPT};
}
