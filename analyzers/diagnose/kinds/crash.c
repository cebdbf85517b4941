/* A death: where the fault was, or for a kill what the process held and did until then. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "analyzers/base/clock.h"
#include "analyzers/diagnose/death.h"
#include "analyzers/diagnose/last_words.h"
#include "analyzers/diagnose/sections.h"

#define CPU_SPAN_NS (10 * SW_SECOND_NS)
#define COUNTERS_SPAN_NS (60 * SW_SECOND_NS)
#define STACKS_SHOWN 5
#define NULL_PAGES 65536U
#define MIN_GROWTH (16 << 20)

struct last_moments {
    struct sw_profile memory, cpu;
    const struct sw_tick *tick; /* NULL if there is none */
    double growth;              /* of resident memory, over the last minute */
};

static uint64_t before_end(const struct sw_diagnosis *diagnosis, uint64_t span_ns)
{
    uint64_t end_ns = diagnosis->incident->head.tripped_ns;
    return end_ns > span_ns ? end_ns - span_ns : 0;
}

static struct last_moments read_last_moments(struct sw_diagnosis *diagnosis)
{
    const struct sw_recording *recording = diagnosis->recording;
    struct last_moments last = {.memory.unit = SW_UNIT_BYTES, .cpu.unit = SW_UNIT_NS};
    const struct sw_heap_row *rows = recording->heap.rows;
    for (size_t i = 0; recording->heap.head && i < recording->heap.row_count; i++)
        sw_profile_add(&last.memory, sw_diagnosis_trace(diagnosis, rows[i].stack), (double)rows[i].bytes);
    sw_profile_add_samples(&last.cpu, &diagnosis->tracer, recording, SW_EVENT_CPU,
                           before_end(diagnosis, CPU_SPAN_NS), UINT64_MAX);
    double lowest = recording->process.started_ns >= before_end(diagnosis, COUNTERS_SPAN_NS) ? 0 : 1e30;
    SW_EACH(tick, &recording->ticks) {
        double resident = (double)tick->values[SW_COUNTER_RESIDENT_BYTES];
        if (tick->time_ns >= before_end(diagnosis, COUNTERS_SPAN_NS) && resident < lowest)
            lowest = resident;
        last.tick = tick;
        last.growth = resident - lowest;
    }
    return last;
}

static char *describe_fault(const struct sw_fault_head *fault)
{
    unsigned long long address = fault->address;
    if (fault->sender)
        return sw_format("a signal that process %u sent", fault->sender);
    if (fault->flags & SW_FAULT_STACK_OVERFLOW)
        return sw_format("a stack overflow at address %#llx", address);
    if (fault->flags & SW_FAULT_HAS_ADDRESS)
        return sw_format("%s address 0x%llx%s",
                         fault->flags & SW_FAULT_JUMP    ? "a jump to"
                         : fault->flags & SW_FAULT_WRITE ? "a write to"
                                                         : "a read of",
                         address,
                         address < NULL_PAGES      ? " (a null pointer)"
                         : fault->signal == SIGBUS ? ", which its file does not back"
                                                   : "");
    switch (fault->signal) {
    case SIGABRT:
        return sw_copy_text("an abort");
    case SIGFPE:
        return sw_copy_text(fault->code == FPE_INTDIV ? "an integer division by zero, or one that overflowed"
                                                      : "an arithmetic fault");
    case SIGILL:
        return sw_copy_text("an illegal instruction");
    case SIGTRAP:
        return sw_copy_text("a trap");
    case SIGSYS:
        return sw_copy_text("a forbidden system call");
    default:
        return sw_copy_text(fault->code == SI_KERNEL ? "an invalid or misaligned address"
                                                     : "a signal that it sent itself");
    }
}

/* The members that the report of every death has. Takes `oom_killed`. */
static void add_details(struct sw_diagnosis *diagnosis, const char *signal, const char *address,
                        bool stack_overflow, json_t *oom_killed)
{
    sw_json_set_text(diagnosis->details, "signal", signal);
    sw_json_set_text(diagnosis->details, "address", address);
    json_object_set_new(diagnosis->details, "stack_overflow", json_boolean(stack_overflow));
    json_object_set_new(diagnosis->details, "oom_killed", oom_killed);
}

static void explain_fault(struct sw_diagnosis *diagnosis, const struct sw_evidence *evidence)
{
    const struct sw_fault_head *fault = evidence->head;
    const struct sw_thread_state_row *thread = evidence->rows; /* readable even if there are no rows */
    const struct sw_trace *trace = sw_diagnosis_trace(diagnosis, thread->stack);
    diagnosis->profile = (struct sw_profile){.unit = SW_UNIT_COUNT, .counted = "threads"};
    sw_profile_add(&diagnosis->profile, trace, 1);
    const struct sw_function *blamed = sw_trace_owner(trace)->function;
    /* The frame that overflows the stack is seldom the function that recurses. */
    for (size_t i = 0; fault->flags & SW_FAULT_STACK_OVERFLOW && i < trace->depth; i++)
        if (!trace->frames[i].function->passed_over && sw_trace_find(trace, trace->frames[i].function) < i) {
            blamed = trace->frames[i].function;
            break;
        }
    diagnosis->blame = sw_blame_on(&diagnosis->profile, blamed->placeholder ? NULL : blamed);

    SW_AUTO_FREE char *what = sw_explain_last_words(diagnosis, trace) ?: describe_fault(fault);
    diagnosis->summary =
        sw_format("%s from %s, %s %s", sw_format_signal(fault->signal).text, what,
                  fault->sender ? "while in" : "in", sw_blamed_place(diagnosis, "unknown code"));
    struct sw_words name = sw_thread_name(diagnosis->recording, thread->tid, thread->name);
    sw_add_blame(diagnosis);
    sw_add_fact(diagnosis, "thread", "%s", sw_thread_label(name.text, thread->tid, SW_LABEL_IN_PROSE).text);
    if (fault->flags & SW_FAULT_RAISED_AGAIN)
        sw_add_fact(diagnosis, "handler", "the program's own handler ran, and then raised %s",
                    sw_format_signal(fault->signal).text);
    sw_add_heading(diagnosis, "The faulting stack");
    for (size_t i = 0, next; i < trace->depth; i = next) {
        for (next = i + 1; next < trace->depth && trace->frames[next].at == trace->frames[i].at;)
            next++;
        SW_AUTO_FREE char *frame = sw_frame_text(&trace->frames[i]);
        if (next - i > 1)
            sw_add_row(diagnosis, "%s  (%zu times)", frame, next - i);
        else if (i < 40 || next == trace->depth)
            sw_add_row(diagnosis, "%s", frame);
    }

    char address[24];
    snprintf(address, sizeof address, "0x%llx", (unsigned long long)fault->address);
    add_details(diagnosis, sw_format_signal(fault->signal).text,
                fault->flags & SW_FAULT_HAS_ADDRESS ? address : NULL, fault->flags & SW_FAULT_STACK_OVERFLOW,
                json_false());
    sw_json_set_text(sw_add_culprit(diagnosis, trace, 1), "thread", name.text);
}

static char *describe_kill(int signal, const struct sw_incident_head *head, uint64_t limit)
{
    const char *doubt =
        head->flags & SW_DEATH_LOOKED_LATE || !(head->flags & SW_DEATH_BY_OOM) ? "probably " : "";
    if (sw_died_of_memory(head) && limit)
        return sw_format("%skilled by the cgroup's OOM killer, at its limit of %s", doubt,
                         sw_format_size((double)limit).text);
    if (sw_died_of_memory(head))
        return sw_format("%skilled by the kernel's OOM killer", doubt);
    return signal ? sw_format("killed by %s", sw_format_signal(signal).text)
                  : sw_copy_text("probably killed by SIGKILL (it recorded no exit and no other signal)");
}

static const char *about_oom(int signal, unsigned flags)
{
    if (flags & SW_DEATH_BY_OOM)
        return "SIGKILL; the count of OOM kills in its cgroup rose";
    if (signal && signal != SIGKILL)
        return "the agent could not take the faulting stack";
    if (flags & SW_DEATH_AT_LIMIT && !(flags & SW_DEATH_NOT_BY_OOM))
        return "not proved: memory was running out, but its cgroup has gone or cannot be read";
    return flags & SW_DEATH_NOT_BY_OOM
               ? "not the OOM killer, whose count in its cgroup did not rise"
               : "whether the OOM killer did it is unknown: its cgroup cannot be read";
}

static void explain_kill(struct sw_diagnosis *diagnosis, const struct last_moments *last)
{
    const struct sw_incident_head *head = &diagnosis->incident->head;
    int signal = head->value > 0 && head->value < NSIG ? (int)head->value : 0;
    bool of_memory = last->memory.total > 0 &&
                     (sw_died_of_memory(head) || last->growth >= MIN_GROWTH || last->cpu.total == 0);
    const struct sw_profile *chosen = of_memory ? &last->memory : &last->cpu;
    diagnosis->profile = (struct sw_profile){.unit = chosen->unit};
    if (of_memory) {
        SW_EACH(stack, &chosen->stacks)
            sw_profile_add(&diagnosis->profile, stack->trace, stack->value);
        sw_pass_over_allocation_wrappers(&diagnosis->profile, &diagnosis->tracer, diagnosis->recording);
    } else {
        sw_profile_add_samples(&diagnosis->profile, &diagnosis->tracer, diagnosis->recording, SW_EVENT_CPU,
                               before_end(diagnosis, CPU_SPAN_NS), UINT64_MAX);
    }
    sw_choose_blame(diagnosis);

    uint64_t limit = last->tick ? sw_fatal_limit(last->tick) : 0;
    SW_AUTO_FREE char *how = describe_kill(signal, head, limit);
    const char *place = sw_blamed_place(diagnosis, NULL);
    if (!place)
        diagnosis->summary = sw_copy_text(how);
    else if (of_memory)
        diagnosis->summary = sw_format("%s; %s held about %s", how, place,
                                       sw_format_size(diagnosis->blame.share * chosen->total).text);
    else
        diagnosis->summary = sw_format("%s; %s had about %s of its last CPU time", how, place,
                                       sw_format_percent(diagnosis->blame.share).text);
    sw_add_blame(diagnosis);
    sw_add_fact(diagnosis, "cause", "%s", about_oom(signal, head->flags));
    if (limit && head->flags & SW_DEATH_AT_LIMIT) {
        sw_add_fact(diagnosis, "memory", "at the last record its cgroup used %s of %s, and this process %s",
                    sw_format_size((double)last->tick->values[SW_COUNTER_CGROUP_BYTES]).text,
                    sw_format_size((double)limit).text,
                    sw_format_size((double)last->tick->values[SW_COUNTER_RESIDENT_BYTES]).text);
        json_object_set_new(diagnosis->details, "at_memory_limit", json_true());
    }

    bool by_oom = head->flags & SW_DEATH_BY_OOM;
    add_details(diagnosis, signal || by_oom ? sw_format_signal(signal ? signal : SIGKILL).text : NULL, NULL,
                false, by_oom || head->flags & SW_DEATH_NOT_BY_OOM ? json_boolean(by_oom) : json_null());
}

/* Returns whether an action's signal ended the process. The code that was running is then not at fault,
 * so nothing is blamed. */
static bool explain_own_kill(struct sw_diagnosis *diagnosis, const struct sw_fault_head *fault)
{
    double value = diagnosis->incident->head.value;
    struct sw_words signal = sw_format_signal(fault                       ? fault->signal
                                              : value > 0 && value < NSIG ? (int)value
                                                                          : SIGKILL);
    const char *incident = json_string_value(json_object_get(diagnosis->signals_sent, signal.text));
    if (!incident || (fault && fault->code != SI_USER))
        return false;
    diagnosis->profile = (struct sw_profile){.unit = SW_UNIT_NS};
    diagnosis->summary =
        sw_format("killed by %s, which selfwatch sent for incident %s", signal.text, incident);
    sw_add_fact(diagnosis, "cause", "the `signal` setting; the fault is in the report of %s", incident);
    sw_json_set_text(diagnosis->details, "sent_for", incident);
    add_details(diagnosis, signal.text, NULL, false, json_false());
    return true;
}

static void describe_stacks(struct sw_diagnosis *diagnosis, const struct sw_profile *profile, const char *key)
{
    json_t *rows = sw_json_array_at(diagnosis->details, key);
    sw_weighted_list top = sw_profile_top_stacks(profile, true);
    for (size_t i = 0; i < top.count && i < STACKS_SHOWN; i++) {
        sw_add_stack_row(diagnosis, 9, sw_format_value(top.items[i].value, profile->unit).text,
                         top.items[i].trace);
        json_t *row = sw_json_append_object(rows);
        sw_json_set_number(row, "value", top.items[i].value);
        json_object_set_new(row, "stack", sw_trace_json(top.items[i].trace));
    }
    if (!top.count)
        sw_add_row(diagnosis, "nothing was sampled");
    free(top.items);
}

void sw_diagnose_crash(struct sw_diagnosis *diagnosis)
{
    const struct sw_evidence *fault = sw_diagnosis_evidence(diagnosis, SW_RECORD_FAULT);
    const struct sw_evidence *heap = &diagnosis->recording->heap;
    struct last_moments last = read_last_moments(diagnosis);
    diagnosis->title = "CRASH";
    diagnosis->is_provoked = explain_own_kill(diagnosis, fault ? fault->head : NULL);
    if (!diagnosis->is_provoked && fault)
        explain_fault(diagnosis, fault);
    else if (!diagnosis->is_provoked)
        explain_kill(diagnosis, &last);

    uint64_t end_ns = diagnosis->incident->head.tripped_ns;
    double age_ns = heap->head && end_ns > heap->time_ns ? (double)(end_ns - heap->time_ns) : 0;
    sw_json_set_number(diagnosis->details, "memory_age_ns", age_ns);
    if (age_ns < 1e8)
        sw_add_heading(diagnosis, "What held the memory at the last record (estimates)");
    else
        sw_add_heading(diagnosis, "What held the memory %s before the last record (estimates)",
                       sw_format_duration(age_ns).text);
    describe_stacks(diagnosis, &last.memory, "memory");
    sw_add_heading(diagnosis, "What the CPU was doing in the last 10 s (estimates)");
    describe_stacks(diagnosis, &last.cpu, "cpu");
    sw_add_counters_since(diagnosis, "The last minute", before_end(diagnosis, COUNTERS_SPAN_NS));
    sw_profile_free(&last.memory);
    sw_profile_free(&last.cpu);
}
