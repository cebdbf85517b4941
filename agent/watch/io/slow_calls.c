#include "agent/watch/io/slow_calls.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "agent/core/base/text.h"
#include "agent/core/calls/io_targets.h"
#include "agent/core/locks/locks.h"
#include "agent/core/stacks/stacks.h"
#include "agent/core/threads/timer.h"
#include "agent/watch/cpu/loop_stall.h"
#include "agent/watch/cpu/threads.h"
#include "agent/watch/inspect/blocked.h"
#include "agent/watch/inspect/host.h"
#include "agent/watch/io/stuck_writes.h"
#include "agent/watch/io/targets.h"

/* The cost of a read in /proc, where reading a thread's CPU clock costs 1. */
#define COST_OF_PROC 8

static struct sw_backtrace trace;

/* `object` and `detail` are positions of arguments, with the meanings that they have in hooks; -1 for none.
 */
static const struct system_call {
    short number, kind, object, detail;
} system_calls[] = {
    {SYS_read, SW_WAIT_READ, 0, 2},       {SYS_pread64, SW_WAIT_READ, 0, 2},
    {SYS_readv, SW_WAIT_READ, 0, -1},     {SYS_getdents64, SW_WAIT_READ, 0, 2},
    {SYS_write, SW_WAIT_WRITE, 0, 2},     {SYS_pwrite64, SW_WAIT_WRITE, 0, 2},
    {SYS_writev, SW_WAIT_WRITE, 0, -1},   {SYS_pwritev, SW_WAIT_WRITE, 0, -1},
    {SYS_sendto, SW_WAIT_WRITE, 0, 2},    {SYS_sendmsg, SW_WAIT_WRITE, 0, -1},
    {SYS_sendmmsg, SW_WAIT_WRITE, 0, -1}, {SYS_fallocate, SW_WAIT_WRITE, 0, 3},
    {SYS_fsync, SW_WAIT_SYNC, 0, -1},     {SYS_fdatasync, SW_WAIT_SYNC, 0, -1},
    {SYS_syncfs, SW_WAIT_SYNC, 0, -1},    {SYS_sync_file_range, SW_WAIT_SYNC, 0, -1},
    {SYS_openat, SW_WAIT_OPEN, 1, 2},     {SYS_close, SW_WAIT_CLOSE, 0, -1},
    {SYS_connect, SW_WAIT_CONNECT, 0, 1}, {SYS_recvfrom, SW_WAIT_READ, 0, 2},
    {SYS_recvmsg, SW_WAIT_READ, 0, -1},
#ifdef SYS_open /* newer processors have only openat */
    {SYS_open, SW_WAIT_OPEN, 0, 1},
#endif
};

/* The kernel is asked first, as looking the path up could hang the watcher too. */
static bool waits_for_writer(int tid, const char *path, uintptr_t flags)
{
    char place[64];
    struct stat facts = {0};
    if ((flags & O_ACCMODE) != O_RDONLY)
        return false;
    if (sw_proc_read_task(tid, "wchan", place, sizeof place) > 1)
        return strstr(place, "wait_for_partner") || strstr(place, "fifo_open") || strstr(place, "pipe_wait");
    return !SW_SYSCALL(newfstatat, AT_FDCWD, path, &facts, 0) && S_ISFIFO(facts.st_mode);
}

static bool describe_descriptor(struct sw_slow_call *call)
{
    struct sw_io_call_head *head = &call->head;
    struct sw_targets targets;
    bool is_file = false, reads = head->wait_kind == SW_WAIT_READ;
    char number[16], *name = head->target;
    sw_put_text(number, sizeof number, "%d", head->fd);
    sw_put_text(name, sizeof head->target, "descriptor %d", head->fd);
    /* The number of a descriptor that is being closed may have been reused already. */
    if (head->wait_kind == SW_WAIT_CLOSE || !sw_targets_open(&targets))
        return !reads;
    struct stat facts = {0};
    if (head->wait_kind <= SW_WAIT_WRITE &&
        !SW_SYSCALL(newfstatat, targets.directory, number, &facts, AT_STATX_DONT_SYNC))
        is_file = S_ISREG(facts.st_mode) || S_ISBLK(facts.st_mode) || S_ISDIR(facts.st_mode);
    call->waits_for_reader =
        !reads && (S_ISFIFO(facts.st_mode) || S_ISSOCK(facts.st_mode) || S_ISCHR(facts.st_mode));
    call->is_to_device = S_ISCHR(facts.st_mode);
    if (!reads || is_file)
        sw_target_describe(&targets, head->fd, name, sizeof head->target);
    sw_targets_close(&targets);
    return !reads || (is_file && strchr("/.", name[0]) && strncmp(name, "/proc/", strlen("/proc/")) != 0 &&
                      strncmp(name, "/sys/", strlen("/sys/")) != 0);
}

/* False for a wait for input. */
static bool describe(struct sw_slow_call *call, enum sw_wait_kind kind, uintptr_t object, uintptr_t detail)
{
    struct sw_io_call_head *head = &call->head;
    *head =
        (struct sw_io_call_head){.wait_kind = (uint16_t)kind, .fd = kind == SW_WAIT_OPEN ? -1 : (int)object};
    if (kind == SW_WAIT_OPEN) {
        sw_read_memory(head->target, object, sizeof head->target - 1);
        size_t length = strlen(head->target);
        memset(head->target + length, 0, sizeof head->target - length);
        return !waits_for_writer(call->thread->watch.tid, head->target, detail);
    }
    if (kind == SW_WAIT_CONNECT) {
        struct sockaddr_storage address = {0};
        sw_read_memory(&address, detail, sizeof(struct sockaddr_un));
        sw_io_name_address(&address, head->target);
        return true;
    }
    head->bytes = detail;
    return describe_descriptor(call);
}

static bool find_hooked(struct sw_thread *thread, struct sw_slow_call *call)
{
    struct sw_call hooked = thread->call;
    SW_POKE(thread->io.watched_tag, call->tag);
    if (!describe(call, SW_CALL_KIND(call->tag), hooked.object, SW_PEEK(thread->io.detail)) ||
        !sw_still_in_call(&hooked.caller))
        return false;
    struct sw_registers registers;
    sw_registers_of_caller(&registers, &hooked.caller);
    sw_unwind_live(&trace, &registers, thread);
    return SW_PEEK(thread->call.tag) == call->tag;
}

static bool find_unhooked(struct sw_thread *thread, struct sw_slow_call *call)
{
    struct sw_blocked blocked;
    if (sw_thread_activity(thread->watch.tid, &blocked) != SW_BLOCKED)
        return false;
    for (size_t i = 0; i < SW_COUNT_OF(system_calls); i++) {
        const struct system_call *known = &system_calls[i];
        if (known->number == blocked.call)
            return describe(call, (enum sw_wait_kind)known->kind, blocked.arguments[known->object],
                            known->detail < 0 ? 0 : blocked.arguments[known->detail]) &&
                   sw_blocked_trace(thread, &trace) && sw_thread_cpu_ns(thread->watch.tid) == call->cpu_ns;
    }
    return false;
}

/* A thread whose CPU clock has not moved is still where it was. True once for each such stay. */
static bool has_settled(struct sw_thread *thread, uint64_t now)
{
    struct sw_thread_watch *watch = &thread->watch;
    uint64_t cpu_ns = sw_thread_cpu_ns(watch->tid);
    if (cpu_ns != watch->io_cpu_ns) {
        watch->io_cpu_ns = cpu_ns;
        watch->io_still_ns = now;
        return false;
    }
    return watch->io_still_ns;
}

bool sw_slow_call_find(struct sw_thread *thread, uint64_t now, uint64_t min_ns, int allowance[2],
                       struct sw_slow_call *call)
{
    uint64_t tag = __atomic_load_n(&thread->call.tag, __ATOMIC_ACQUIRE),
             began_ns = SW_PEEK(thread->io.began_ns);
    if (!began_ns)
        began_ns = tag == thread->watch.call_tag ? thread->watch.call_seen_ns : now;
    int *left = &allowance[!tag];
    if (*left <= 0)
        return false;
    if (tag) {
        if (SW_CALL_KIND(tag) < SW_WAIT_READ || SW_CALL_KIND(tag) > SW_WAIT_CONNECT ||
            tag == thread->io.watched_tag || began_ns + min_ns > now)
            return false;
    } else {
        --*left;
        if (!has_settled(thread, now))
            return false;
        began_ns = thread->watch.io_still_ns;
        thread->watch.io_still_ns = 0;
    }
    *left -= COST_OF_PROC;
    *call = (struct sw_slow_call){.thread = thread,
                                  .tag = tag,
                                  .cpu_ns = thread->watch.io_cpu_ns,
                                  .began_ns = began_ns,
                                  .seen_ns = now};
    if (!(tag ? find_hooked(thread, call) : find_unhooked(thread, call)))
        return false;
    call->stack = trace.count ? sw_stack_intern(trace.frames, trace.count, trace.flags) : 0;
    call->holds_up_others = call->waits_for_reader && sw_loop_is_held_up(thread, &trace);
    call->state = sw_thread_state(thread);
    call->state.role = SW_ROLE_CULPRIT;
    call->state.wait_kind = (uint8_t)call->head.wait_kind;
    call->state.flags = (uint16_t)(tag ? 0 : SW_STATE_WAITED_AT_LEAST);
    return true;
}

static bool holds_a_wanted_lock(const struct sw_thread *holder)
{
    uint32_t count = __atomic_load_n(&holder->held_count, __ATOMIC_ACQUIRE);
    if (!count)
        return false;
    SW_EACH_THREAD(thread) {
        enum sw_wait_kind kind = SW_CALL_KIND(SW_PEEK(thread->call.tag));
        for (uint32_t i = 0; sw_thread_known(thread) && SW_IS_LOCK_WAIT(kind) && i < count; i++)
            if (SW_HELD_ADDRESS(holder->held[i].lock) == SW_PEEK(thread->call.object))
                return true;
    }
    return false;
}

void sw_slow_call_follow(struct sw_slow_call *call, uint64_t now)
{
    struct sw_thread *thread = call->thread;
    struct sw_caller caller = thread->call.caller;
    bool lasts = sw_thread_known(thread) && thread->watch.tid == (int)call->state.tid &&
                 (call->tag ? SW_PEEK(thread->call.tag) == call->tag && sw_still_in_call(&caller)
                            : sw_thread_cpu_ns(thread->watch.tid) == call->cpu_ns);
    call->ended = !lasts;
    if (call->tag && __atomic_load_n(&thread->io.ended_tag, __ATOMIC_ACQUIRE) == call->tag) {
        call->ended = true;
        call->seen_ns = thread->io.ended_ns;
        if (thread->io.result > 0 && call->head.wait_kind <= SW_WAIT_WRITE)
            call->head.bytes = (uint64_t)thread->io.result;
    } else if (lasts) {
        call->seen_ns = now;
        if (call->waits_for_reader && !call->holds_up_others)
            call->holds_up_others = holds_a_wanted_lock(thread);
        if (call->waits_for_reader && !call->is_to_device && !(call->head.flags & SW_IO_UNREAD))
            sw_stuck_write_check(call, now);
    } else {
        call->state.flags = SW_STATE_WAITED_AT_LEAST;
    }
}

enum sw_wait_kind sw_blocked_transfer(int tid, int *fd)
{
    struct sw_blocked blocked;
    enum sw_wait_kind kind = SW_WAIT_NONE;
    enum sw_activity activity = sw_thread_activity(tid, &blocked);
    for (size_t i = 0; activity == SW_BLOCKED && i < SW_COUNT_OF(system_calls); i++)
        if (system_calls[i].number == blocked.call) {
            kind = (enum sw_wait_kind)system_calls[i].kind;
            *fd = (int)blocked.arguments[0];
        }
    if (activity == SW_UNSEEN)
        SW_EACH_THREAD(thread)
            if (sw_thread_known(thread) && thread->watch.tid == tid) {
                kind = SW_CALL_KIND(SW_PEEK(thread->call.tag));
                *fd = (int)SW_PEEK(thread->call.object);
            }
    return kind == SW_WAIT_READ || kind == SW_WAIT_WRITE ? kind : SW_WAIT_NONE;
}
