#include "agent/watch/inspect/blocked.h"

#include <string.h>

#include "agent/core/base/text.h"
#include "agent/watch/inspect/host.h"
#include "agent/watch/inspect/unwind_probe.h"

#define SEARCHED_WORDS 8192U
#define MAX_TRIES 24

enum sw_activity sw_thread_activity(int tid, struct sw_blocked *blocked)
{
    char text[256];
    if (sw_proc_read_task(tid, "syscall", text, sizeof text) <= 0)
        return SW_UNSEEN;
    if (text[0] == 'r')
        return SW_RUNNING;
    const char *next = text + (text[0] == '-');
    *blocked = (struct sw_blocked){.call = (long)sw_take_number(&next, 10)};
    if (text[0] == '-')
        blocked->call = SW_NOT_A_CALL;
    for (size_t i = 0; blocked->call != SW_NOT_A_CALL && i < SW_COUNT_OF(blocked->arguments); i++)
        blocked->arguments[i] = sw_take_number(&next, 16);
    blocked->sp = sw_take_number(&next, 16);
    blocked->pc = sw_take_number(&next, 16);
    return SW_BLOCKED;
}

/* Finished calls leave their return addresses on the stack, so a direct call counts only if it leads to this
 * function or out of its own module. */
static bool could_have_called(uintptr_t return_address, uintptr_t function)
{
    uintptr_t target;
    const struct sw_loaded *module = sw_module_at(return_address - 1);
    bool same_module = module && function - module->start < module->end - module->start;
    return module && sw_follows_call(return_address, &target) &&
           (!target || target == function || !same_module || !function);
}

/* The kernel does not report the frame pointer. The stack is searched for its target: a saved frame pointer
 * beneath a return address from which the rest unwinds. */
static void find_frame_pointer(struct sw_backtrace *trace, const struct sw_registers *stuck,
                               const struct sw_thread *thread)
{
    static uintptr_t words[SEARCHED_WORDS];
    static struct sw_backtrace attempt;
    uintptr_t sp = stuck->value[SW_REG_SP],
              function = sw_function_of(sw_module_frame(stuck->pc - stuck->in_call));
    size_t count = sw_read_memory(words, sp, sizeof words) / sizeof *words;
    for (size_t i = 0, tries = 0; i + 1 < count && tries < MAX_TRIES; i++) {
        /* A frame pointer is aligned to two words. */
        if ((sp + i * sizeof *words) % 16 || !could_have_called(words[i + 1], function))
            continue;
        struct sw_registers registers = *stuck;
        registers.value[SW_REG_BP] = sp + i * sizeof *words;
        registers.known |= 1U << SW_REG_BP;
        sw_unwind_live(&attempt, &registers, thread);
        tries++;
        if (!(attempt.flags & SW_STACK_CUT) || attempt.count == SW_STACK_MAX_FRAMES) {
            sw_backtrace_resume(trace, &attempt);
            return;
        }
    }
}

static bool trace_from_hook(struct sw_thread *thread, struct sw_backtrace *trace)
{
    uint64_t tag = __atomic_load_n(&thread->call.tag, __ATOMIC_ACQUIRE);
    struct sw_caller caller = thread->call.caller;
    if (!tag || !sw_still_in_call(&caller))
        return false;
    struct sw_registers registers;
    sw_registers_of_caller(&registers, &caller);
    sw_unwind_live(trace, &registers, thread);
    return SW_PEEK(thread->call.tag) == tag;
}

/* The caller that a hook has noted is surer than a search, since the hook's frame may hold an earlier hook's
 * remains. */
static bool resume_from_hook(struct sw_backtrace *trace, uintptr_t stuck_pc, struct sw_thread *thread)
{
    static struct sw_backtrace rest;
    if (!thread || sw_module_at(stuck_pc) != sw_module_at((uintptr_t)resume_from_hook) ||
        !trace_from_hook(thread, &rest))
        return false;
    sw_backtrace_resume(trace, &rest);
    return true;
}

bool sw_blocked_trace(struct sw_thread *thread, struct sw_backtrace *trace)
{
    return sw_blocked_trace_of(thread->tid, thread, trace);
}

bool sw_blocked_trace_of(int tid, struct sw_thread *thread, struct sw_backtrace *trace)
{
    uint64_t cpu_ns = sw_host->thread_cpu_ns(tid);
    struct sw_blocked blocked;
    if (sw_thread_activity(tid, &blocked) != SW_BLOCKED)
        return thread && trace_from_hook(thread, trace);
    struct sw_registers registers = {
        .pc = blocked.pc, .value[SW_REG_SP] = blocked.sp, .known = 1U << SW_REG_SP};
    sw_unwind_live(trace, &registers, thread);
    if (trace->lacked_register && !resume_from_hook(trace, registers.pc, thread))
        find_frame_pointer(trace, &registers, thread);
    return sw_host->thread_cpu_ns(tid) == cpu_ns;
}
