#include "agent/watch/cpu/loop_stall.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>

#include "agent/core/base/text.h"
#include "agent/core/stacks/stacks.h"
#include "agent/core/threads/event_loop.h"
#include "agent/watch/cpu/messages.h"
#include "agent/watch/cpu/threads.h"
#include "agent/watch/inspect/blocked.h"
#include "agent/watch/record/feature.h"
#include "agent/watch/record/writer.h"
#include "analyzers/detect/event_loop.h"

/* How many frames above its poll a loop may be. More are allowed while its epoll descriptor is still open. */
#define MAX_DEPTH 1U
#define MAX_DEPTH_WITH_EPOLL 4U

static struct {
    struct sw_thread *thread;
    uint32_t looks, blocked_looks;
    uint32_t inside, outside; /* counts of stacks that were inside the loop's function, and outside it */
    uint32_t blocked_stack, last_blocked_look;
    enum sw_wait_kind wait_kind;
} stall;

void sw_loop_stall_follow(struct sw_thread *thread)
{
    stall = (__typeof__(stall)){.thread = thread};
}

/* Returns how many frames of `trace` lie beneath the loop's function, or SW_LOOP_LEFT. */
static size_t depth_under_loop(const struct sw_thread *thread, const struct sw_backtrace *trace)
{
    const struct sw_loop_marks *loop = &thread->loop;
    uint32_t id = sw_stack_settled(loop->stack);
    if (!id)
        return SW_LOOP_LEFT;
    const struct sw_interned_stack *poll = sw_stack_at(id);
    size_t under = 0,
           depth = sw_event_loop_shared_depth((struct sw_frames){poll->frames, poll->count},
                                              (struct sw_frames){trace->frames, trace->count}, &under);
    if (depth > (loop->epoll == SW_NO_EPOLL ? MAX_DEPTH : MAX_DEPTH_WITH_EPOLL) ||
        sw_function_of(poll->frames[depth]) != sw_function_of(trace->frames[under]))
        return SW_LOOP_LEFT;
    return under;
}

void sw_loop_stall_sampled(uint32_t tid, const struct sw_backtrace *trace)
{
    if (!stall.thread || tid != (uint32_t)stall.thread->watch.tid)
        return;
    if (depth_under_loop(stall.thread, trace) != SW_LOOP_LEFT)
        stall.inside++;
    else if (!(trace->flags & SW_STACK_CUT))
        stall.outside++;
}

/* In an interpreter, a loop that has ended leaves the native stack as it was. */
static bool epoll_is_closed(const struct sw_thread *thread, int epoll)
{
    static const char expected[] = "anon_inode:[eventpoll]";
    char path[64], target[sizeof expected];
    sw_put_text(path, sizeof path, "/proc/self/task/%d/fd/%d", thread->watch.tid, epoll);
    long length = SW_SYSCALL(readlinkat, AT_FDCWD, path, target, sizeof target);
    return length == -ENOENT || (length >= 0 && (length != sizeof expected - 1 ||
                                                 memcmp(target, expected, sizeof expected - 1) != 0));
}

static bool waits_for_work(enum sw_wait_kind kind, long call, size_t depth)
{
    switch (kind) {
    case SW_WAIT_CONDITION:
    case SW_WAIT_TIMED_CONDITION:
    case SW_WAIT_SEMAPHORE:
    case SW_WAIT_BARRIER:
    case SW_WAIT_ACCEPT:
        return true;
    case SW_WAIT_READ: /* by the loop itself, beneath which is only the C library's frame */
        return depth <= 1;
    case SW_WAIT_NONE:
        return call == SYS_futex || call == SYS_pause || call == SYS_rt_sigsuspend ||
               call == SYS_rt_sigtimedwait || call == SYS_msgrcv || call == SYS_mq_timedreceive ||
               call == SYS_io_uring_enter;
    default:
        return false;
    }
}

static void look_if_blocked(void)
{
    static struct sw_backtrace trace;
    struct sw_blocked blocked = {.call = SW_NOT_A_CALL};
    if (sw_thread_activity(stall.thread->watch.tid, &blocked) == SW_RUNNING)
        return;
    enum sw_wait_kind kind = SW_CALL_KIND(SW_PEEK(stall.thread->call.tag));
    if (!sw_blocked_trace(stall.thread, &trace))
        return;
    size_t depth = depth_under_loop(stall.thread, &trace);
    if (depth == SW_LOOP_LEFT || waits_for_work(kind, blocked.call, depth)) {
        stall.outside++;
        return;
    }
    stall.inside++;
    stall.blocked_looks++;
    stall.last_blocked_look = stall.looks;
    stall.blocked_stack = sw_stack_intern(trace.frames, trace.count, trace.flags);
    stall.wait_kind = kind;
}

/* Threads of a pool take turns at one epoll descriptor. */
static bool another_serves(const struct sw_thread *away, int epoll)
{
    SW_EACH_THREAD(thread)
        if (thread != away && sw_thread_known(thread) && thread->loop.turns && thread->loop.epoll == epoll &&
            SW_PEEK(thread->loop.passes) % 2)
            return true;
    return false;
}

static bool loop_can_spare(const struct sw_thread *thread)
{
    int epoll = thread->loop.epoll;
    return epoll != SW_NO_EPOLL && (epoll_is_closed(thread, epoll) || another_serves(thread, epoll));
}

bool sw_loop_is_held_up(const struct sw_thread *thread, const struct sw_backtrace *trace)
{
    if (SW_PEEK(thread->loop.turns) < SW_LOOP_MIN_TURNS || loop_can_spare(thread))
        return false;
    sw_messages_collect();
    return depth_under_loop(thread, trace) != SW_LOOP_LEFT;
}

enum sw_loop_stall_verdict sw_loop_stall_look(void)
{
    if (loop_can_spare(stall.thread))
        return SW_LOOP_STALL_HARMLESS;
    sw_messages_collect();
    stall.looks++;
    look_if_blocked();
    if (stall.inside > stall.outside)
        return SW_LOOP_STALL_CONFIRMED;
    return stall.outside ? SW_LOOP_STALL_HARMLESS : SW_LOOP_STALL_UNKNOWN;
}

uint32_t sw_loop_stall_blocked_in(void)
{
    return stall.last_blocked_look == stall.looks ? stall.blocked_stack : 0;
}

void sw_loop_stall_write(uint32_t incident)
{
    struct sw_thread *thread = stall.thread;
    struct sw_thread_state_row row = sw_thread_state(thread);
    row.role = SW_ROLE_CULPRIT;
    row.wait_kind = SW_WAIT_POLL;
    row.stack = sw_write_interned_stack(thread->loop.stack);
    sw_write_record(SW_RECORD_LOOP, incident, &(struct sw_loop_head){thread->loop.turns}, &row, 1);
    row.wait_kind = (uint8_t)stall.wait_kind;
    row.stack = sw_write_interned_stack(stall.blocked_stack);
    row.waited_ns = thread->watch.away_ns * stall.blocked_looks / SW_MAX(stall.looks, 1U);
    row.flags = SW_STATE_WAITED_AT_LEAST;
    sw_write_record(SW_RECORD_THREAD_STATES, incident, NULL, &row, 1);
}

static void reset(void)
{
    sw_loop_stall_follow(NULL);
}

const struct sw_feature sw_feature_loop_stall = {.reset = reset};
