#include "injector/top/peek.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "agent/watch/inspect/host.h"
#include "agent/watch/inspect/unwind_probe.h"
#include "analyzers/base/memory.h"
#include "injector/attach/modules.h"
#include "injector/attach/prologue.h"
#include "injector/attach/recorder.h"
#include "injector/attach/target.h"
#include "injector/attach/threads.h"

#define MAX_TRIES 3

/* The maps are read at most once a round, and only if some thread has moved. */
static bool scanned;

int sw_peek_begin(int pid)
{
    int file = sw_target_open(pid, NULL) ? memfd_create("selfwatch-stacks", MFD_CLOEXEC) : -1;
    if (file < 0)
        return -1;
    sw_recorder_begin(file, "", 0);
    sw_probe_load();
    sw_recorder_flush();
    /* A reader must not share the writer's lock. */
    SW_AUTO_FREE char *path = sw_format("/proc/self/fd/%d", file);
    return open(path, O_RDONLY | O_CLOEXEC);
}

void sw_peek_prepare(void)
{
    scanned = false;
}

/* Not sw_blocked_trace_of, whose search for the frame pointer can take what an earlier hook has left on the
 * stack for the caller. */
static void trace_blocked(const struct sw_blocked *blocked, struct sw_backtrace *trace)
{
    static struct sw_backtrace rest;
    struct sw_registers registers = {
        .pc = blocked->pc, .value[SW_REG_SP] = blocked->sp, .known = 1U << SW_REG_SP};
    sw_unwind_live(trace, &registers, NULL);
    if (!trace->lacked_register || !sw_recover_frame_pointer(&registers))
        return;
    sw_unwind_live(&rest, &registers, NULL);
    sw_backtrace_resume(trace, &rest);
}

static bool look_once(int tid, struct sw_peek *peek)
{
    static struct sw_backtrace trace;
    uint64_t cpu_ns = sw_host->thread_cpu_ns(tid);
    struct sw_seen_thread thread = {.tid = tid, .blocked = true};
    if (sw_thread_activity(tid, &thread.call) != SW_BLOCKED)
        return false;
    *peek = (struct sw_peek){.call = thread.call.call,
                             .first_argument = thread.call.arguments[0],
                             .owner = sw_owner_awaited(&thread),
                             .mutex = sw_module_frame(thread.call.arguments[0])};
    trace_blocked(&thread.call, &trace);
    /* If the thread has run meanwhile, the stack may be that of another call. */
    if (sw_host->thread_cpu_ns(tid) == cpu_ns)
        peek->stack = sw_record_stack(&trace);
    return true;
}

bool sw_peek_at(int tid, struct sw_peek *peek)
{
    if (!scanned && sw_target_each_thread(NULL))
        sw_modules_scan();
    scanned = true;
    bool blocked = look_once(tid, peek);
    for (int try = 1; try < MAX_TRIES && !(blocked && peek->stack); try++)
        blocked = look_once(tid, peek);
    sw_recorder_flush();
    return blocked;
}
