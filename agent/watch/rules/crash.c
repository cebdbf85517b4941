/* A fault is recorded as the process dies. SIGKILL leaves no time for that, so the reporter makes that
 * incident from what was written before, and this rule only keeps it able to tell whether the OOM killer
 * struck, or a kill that was aimed at its group, its parent or its namespace. */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "agent/arch/call.h"
#include "agent/core/base/text.h"
#include "agent/core/threads/fatal.h"
#include "agent/core/threads/kills.h"
#include "agent/watch/cases/cases.h"
#include "agent/watch/cpu/threads.h"
#include "agent/watch/inspect/host.h"
#include "agent/watch/inspect/unwinder.h"
#include "agent/watch/process/cgroup.h"
#include "agent/watch/record/ring_writer.h"
#include "agent/watch/record/writer.h"
#include "agent/watch/rules/last_words.h"

#define KILLS_GAP (5 * SW_SECOND)
#define SEARCH_GAP (60 * SW_SECOND)
#define NEAR_STACK_POINTER (64 * SW_KIB)

struct crash {
    uint64_t next_read_ns, next_search_ns;
    struct sw_oom_kills_head written;
    struct sw_kin_head kin;
    char path[512];
};

static void write_kin(struct crash *crash)
{
    struct sw_kin_head kin = sw_own_kin();
    sw_ring_set_kin(&kin);
    if (memcmp(&kin, &crash->kin, sizeof kin) != 0 && sw_write_record(SW_RECORD_KIN, 0, &kin, NULL, 0))
        crash->kin = kin;
}

static void begin(struct sw_case *self)
{
    write_kin(self->state);
}

static void judge(struct sw_case *self, const struct sw_reading *before, const struct sw_reading *now)
{
    (void)before;
    (void)now;
    write_kin(self->state);
}

static void look(struct sw_case *self, uint64_t now)
{
    struct crash *crash = self->state;
    if (now < crash->next_read_ns)
        return;
    crash->next_read_ns = now + KILLS_GAP;
    if (now >= crash->next_search_ns) {
        crash->next_search_ns = now + SEARCH_GAP;
        sw_cgroup_file("memory", "memory.oom_control", "memory.events", crash->path, sizeof crash->path);
    }
    char text[256];
    struct stat file = {0};
    if (sw_read_text(AT_FDCWD, crash->path, text, sizeof text) <= 0 ||
        SW_SYSCALL(newfstatat, AT_FDCWD, crash->path, &file, 0) < 0)
        return;
    struct sw_oom_kills_head head = {sw_number_after(text, "\noom_kill ", UINT64_MAX), file.st_ino};
    if (head.kills != UINT64_MAX && memcmp(&head, &crash->written, sizeof head) != 0 &&
        sw_write_record(SW_RECORD_OOM_KILLS, 0, &head, crash->path, strlen(crash->path) + 1))
        crash->written = head;
}

/* A call through a bad pointer has left nothing but its return address. */
static void undo_jump(struct sw_fault_head *fault, struct sw_registers *registers)
{
    if (!(fault->flags & SW_FAULT_HAS_ADDRESS) || fault->signal != SIGSEGV || fault->address != registers->pc)
        return;
    fault->flags |= SW_FAULT_JUMP;
    uintptr_t top = registers->pc;
    sw_read_memory(&top, registers->value[SW_REG_SP], sizeof top);
    sw_registers_undo_call(registers, top);
}

/* A handler that sends the fault's signal again is not where the fault was. */
static void look_under_handler(struct sw_fault_head *fault, struct sw_registers *registers,
                               struct sw_backtrace *trace)
{
    struct sw_registers walked = *registers;
    sw_unwind_live(trace, &walked, sw_death.thread);
    uint64_t signal_frame = sw_module_frame(sw_signal_return_address() - 1);
    ucontext_t context;
    for (uint32_t i = 0; i < trace->count; i++) {
        if (trace->frames[i] != signal_frame ||
            sw_read_memory(&context, trace->stack_pointers[i], offsetof(ucontext_t, uc_sigmask)) !=
                offsetof(ucontext_t, uc_sigmask))
            continue;
        sw_registers_of_signal(registers, &context);
        fault->flags = SW_FAULT_RAISED_AGAIN;
        if (fault->signal != SIGABRT && sw_fault_address(&context, &fault->address))
            fault->flags |= SW_FAULT_HAS_ADDRESS | (sw_fault_was_write(&context) ? SW_FAULT_WRITE : 0);
        /* An abort in a signal handler is most often caused by the fault that it handles. */
        if (fault->signal == SIGABRT && sw_fault_address(&context, &fault->address) &&
            registers->value[SW_REG_SP] - fault->address + NEAR_STACK_POINTER < 2 * NEAR_STACK_POINTER)
            fault->flags |= SW_FAULT_HAS_ADDRESS;
        return;
    }
}

static bool is_overflow(const struct sw_fault_head *fault, const struct sw_registers *registers)
{
    uintptr_t sp = registers->value[SW_REG_SP];
    char byte;
    /* Either the stack ends between the stack pointer and the fault, or the stack pointer is past its end
     * already. */
    return fault->flags & SW_FAULT_HAS_ADDRESS && fault->signal != SIGBUS &&
           sp - fault->address + NEAR_STACK_POINTER < 2 * NEAR_STACK_POINTER &&
           (fault->address <= sp || !sw_read_memory(&byte, sp, sizeof byte));
}

static void finish(struct sw_case *self, const struct sw_reading *last)
{
    static struct sw_backtrace trace;
    if (!sw_is_fault(sw_death.signal) || sw_death.intended)
        return;
    struct sw_fault_head fault = {
        .signal = sw_death.signal, .code = sw_death.code, .address = sw_death.address};
    struct sw_registers registers = sw_death.registers;
    fault.sender = sw_death.sender != sw_agent.pid ? (uint32_t)sw_death.sender : 0;
    if (((fault.code > 0 && fault.code != SI_KERNEL) || sw_death.raised_again) &&
        (fault.signal == SIGSEGV || fault.signal == SIGBUS))
        fault.flags = SW_FAULT_HAS_ADDRESS | (sw_death.writing ? SW_FAULT_WRITE : 0) |
                      (sw_death.raised_again ? SW_FAULT_RAISED_AGAIN : 0);
    else if (fault.code <= 0 && !fault.sender)
        look_under_handler(&fault, &registers, &trace);
    undo_jump(&fault, &registers);
    fault.flags |= is_overflow(&fault, &registers) ? SW_FAULT_STACK_OVERFLOW : 0;

    sw_case_open(self, SW_COUNTER_NONE, last->time_ns);
    struct sw_thread_state_row row = {0};
    if (sw_death.thread && sw_thread_known(sw_death.thread))
        row = sw_thread_state(sw_death.thread);
    sw_unwind_live(&trace, &registers, sw_death.thread);
    row.stack = sw_write_stack(trace.frames, trace.count, trace.flags);
    row.role = SW_ROLE_CULPRIT;
    sw_write_record(SW_RECORD_FAULT, self->number, &fault, &row, 1);
    if (!fault.sender)
        sw_last_words_write(self->number);
    sw_case_report(self, 0);
    sw_case_close(self, SW_PHASE_ENDED);
}

const struct sw_rule sw_rule_crash = {
    .state_size = sizeof(struct crash),
    .begin = begin,
    .judge = judge,
    .look = look,
    .finish = finish,
};
