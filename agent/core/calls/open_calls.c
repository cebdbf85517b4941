#include "agent/core/calls/open_calls.h"

#include "agent/core/calls/io_targets.h"
#include "agent/core/stacks/capture.h"
#include "agent/core/stacks/stacks.h"
#include "agent/core/threads/signal_stack.h"

/* In a window of io_calls.h; from then on the thread remembers its stacks. */
#define FREQUENT_CALLS 16U

struct sw_call_row sw_open_call_row(const struct sw_open_call *call, int tid)
{
    enum sw_wait_kind kind = SW_CALL_KIND(call->tag);
    return (struct sw_call_row){.tid = (uint32_t)tid,
                                .entry_ns = call->entry_ns,
                                .object = kind == SW_WAIT_OPEN ? (uint64_t)-1 : call->object,
                                .bytes = kind == SW_WAIT_READ || kind == SW_WAIT_WRITE ? call->detail : 0,
                                .serial = SW_CALL_SERIAL(call->tag),
                                .holder = SW_IS_LOCK_WAIT(kind) ? (uint32_t)call->detail : 0,
                                .wait_kind = (uint8_t)kind,
                                .function = call->function};
}

static void log_as_left(struct sw_thread *self, const struct sw_open_call *call)
{
    enum sw_wait_kind kind = SW_CALL_KIND(call->tag);
    if (!sw_agent_on() || !sw_profiling(SW_IS_LOCK_WAIT(kind) ? SW_EVENT_LOCK : SW_EVENT_IO) ||
        !sw_call_log_admit(self, kind, SW_LONG_CALL))
        return;
    struct sw_logged_call left = {sw_open_call_row(call, self->tid), call->caller.pc, self->index};
    left.row.phase = SW_CALL_LEFT;
    left.row.exit_ns = sw_now();
    left.row.target = SW_IS_LOCK_WAIT(kind) ? 0 : sw_io_target_known((int)left.row.object);
    sw_call_log_add(self, &left, NULL);
}

/* A signal handler may do the same meanwhile, and only one gets the tag. */
static SW_OUT_OF_LINE void leave_from(struct sw_thread *self, const struct sw_open_call *first)
{
    for (struct sw_open_call *call = self->calls.open + SW_MAX_OPEN_CALLS; call-- > first;) {
        struct sw_open_call copy = *call;
        copy.tag = copy.tag ? __atomic_exchange_n(&call->tag, 0, __ATOMIC_SEQ_CST) : 0;
        SW_POKE(call->caller.sp, 0);
        SW_POKE(self->calls.left_tag, SW_MAX(self->calls.left_tag, copy.tag));
        if (copy.tag)
            log_as_left(self, &copy);
    }
}

static bool on_normal_stack(const struct sw_thread *self, uintptr_t sp)
{
    return sw_on_thread_stack(self, sp) && !sw_on_signal_stack(self, sp);
}

/* Whether a thread that is at `sp` can no longer be within a call that it made at `earlier`. */
static bool has_unwound(const struct sw_thread *self, uintptr_t earlier, uintptr_t sp)
{
    if (sw_on_signal_stack(self, earlier))
        return sp >= earlier || !sw_on_signal_stack(self, sp);
    return sp == earlier || (sp > earlier && on_normal_stack(self, earlier) && on_normal_stack(self, sp));
}

static bool was_left(const struct sw_thread *self, const struct sw_open_call *call, uintptr_t sp)
{
    const struct sw_caller *caller = &call->caller;
    if (has_unwound(self, caller->sp, sp))
        return true;
    /* Between two places on the thread's stack, all is mapped. */
    return call->tag && on_normal_stack(self, caller->sp) && on_normal_stack(self, sp) &&
           !sw_return_address_is_intact(caller);
}

static SW_OUT_OF_LINE struct sw_open_call *find_room(struct sw_thread *self)
{
    struct sw_open_call *call = self->calls.open;
    while (call < self->calls.open + SW_MAX_OPEN_CALLS - 1 && call->caller.sp &&
           !was_left(self, call, self->call.caller.sp))
        call++;
    leave_from(self, call);
    return call;
}

struct sw_open_call *sw_open_call_begin(struct sw_thread *self, enum sw_call_function function,
                                        uint64_t entry_ns, uintptr_t detail)
{
    if (!sw_agent_on())
        return NULL;
    struct sw_open_call *call = self->calls.open[0].caller.sp ? find_room(self) : self->calls.open;
    SW_POKE(call->caller.sp, self->call.caller.sp);
    atomic_signal_fence(memory_order_seq_cst);
    call->caller.pc = self->call.caller.pc;
    call->caller.bp = self->call.caller.bp;
    call->object = self->call.object;
    call->detail = detail;
    call->function = (uint8_t)function;
    call->entry_ns = entry_ns ? entry_ns : sw_now();
    __atomic_store_n(&call->tag, self->call.tag, __ATOMIC_RELEASE);
    return call;
}

uint64_t sw_open_call_end(struct sw_thread *self, struct sw_open_call *call, uint64_t tag)
{
    if (!call || call->tag != tag)
        return 0;
    if (SW_UNLIKELY(call + 1 < self->calls.open + SW_MAX_OPEN_CALLS && call[1].caller.sp))
        leave_from(self, call + 1);
    uint64_t entry_ns = call->entry_ns;
    SW_POKE(call->tag, 0);
    atomic_signal_fence(memory_order_seq_cst);
    SW_POKE(call->caller.sp, 0);
    return entry_ns;
}

void sw_open_calls_leave(struct sw_thread *self)
{
    if (self->calls.open[0].caller.sp)
        leave_from(self, self->calls.open);
}

uint32_t sw_open_call_stack(struct sw_thread *self, const struct sw_caller *caller)
{
    /* A handler that jumped out of an earlier walk must not leave the thread busy for good. */
    if (SW_UNLIKELY(self->calls.walking_sp) && has_unwound(self, self->calls.walking_sp, caller->sp)) {
        self->calls.walking_sp = 0;
        sw_leave(self);
    }
    if (self->busy)
        return 0;
    SW_POKE(self->calls.walking_sp, caller->sp);
    atomic_signal_fence(memory_order_seq_cst);
    uint32_t stack = 0;
    if (sw_enter()) {
        stack = sw_capture_stack_at_once(self, caller, self->io.timed >= FREQUENT_CALLS,
                                         sw_call_log_may_copy(caller));
        sw_leave(self);
    }
    SW_POKE(self->calls.walking_sp, 0);
    if (stack & SW_STACK_TICKET)
        sw_call_log_copied(caller);
    return stack;
}
