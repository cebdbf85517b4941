#include "agent/watch/rules/all_waiting.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <string.h>

#include "agent/core/base/text.h"
#include "agent/core/glibc/assumptions.h"
#include "agent/core/glibc/mutex.h"
#include "agent/core/program/callback_thread.h"
#include "agent/core/threads/fatal.h"
#include "agent/core/threads/sigprof.h"
#include "agent/core/threads/timer.h"
#include "agent/watch/cases/known_causes.h"
#include "agent/watch/cases/missed_beats.h"
#include "agent/watch/cpu/messages.h"
#include "agent/watch/cpu/threads.h"
#include "agent/watch/inspect/blocked.h"
#include "agent/watch/locks/holders.h"
#include "agent/watch/locks/waits.h"
#include "agent/watch/process/proc.h"
#include "agent/watch/record/writer.h"
#include "agent/watch/rules/deadlock.h"
#include "analyzers/detect/signal_wait.h"

#define CPU_NOISE SW_MILLISECOND
#define REST_PER_THREAD (200 * SW_MICROSECOND)

/* One pass over the kernel's list of threads, which has those that the agent never saw too. */
struct pass {
    struct sw_holders holders;
    struct sw_wait_evidence *evidence; /* or NULL */
    uint64_t waited_ns;
    bool child_would_wake;
    bool reported; /* once it is reported, a running callback does not end the stall */
    uint64_t fingerprint, threads;
    int free_tid;
    struct sw_standstill standstill;
};

static bool is_endless(enum sw_wait_kind kind)
{
    return kind >= SW_WAIT_MUTEX && kind <= SW_WAIT_BARRIER && kind != SW_WAIT_SPIN_LOCK &&
           kind != SW_WAIT_TIMED_LOCK && kind != SW_WAIT_TIMED_CONDITION;
}

static bool has_bits(uintptr_t address, int bits)
{
    int word;
    return !sw_relies_on(SW_GLIBC_LOCK_FIELDS) ||
           sw_read_memory(&word, address, sizeof word) != sizeof word || word & bits;
}

static bool is_shared(const struct sw_wait *wait)
{
    switch (wait->kind) {
    case SW_WAIT_MUTEX:
    case SW_WAIT_CONDITION:
        return has_bits(wait->object + SW_MUTEX_KIND_OFFSET, SW_MUTEX_SHARED);
    case SW_WAIT_READ_LOCK:
    case SW_WAIT_WRITE_LOCK:
        return has_bits(wait->object + SW_RWLOCK_SHARED_OFFSET, ~0);
    case SW_WAIT_SEMAPHORE:
        return has_bits(wait->object + SW_SEMAPHORE_SHARED_OFFSET, ~0);
    case SW_WAIT_BARRIER:
        return has_bits(wait->object + SW_BARRIER_SHARED_OFFSET, ~0);
    default:
        return false;
    }
}

static bool is_endless_futex_wait(const struct sw_blocked *blocked)
{
    int operation = (int)blocked->arguments[1], command = operation & FUTEX_CMD_MASK;
    return blocked->call == SYS_futex && !blocked->arguments[3] &&
           (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET || command == FUTEX_LOCK_PI);
}

/* Where the kernel hides the system call, the hook's record of the call is used. */
static bool waits_for_good(int tid, struct sw_thread *thread, struct sw_wait *wait)
{
    struct sw_blocked blocked;
    enum sw_activity activity = sw_thread_activity(tid, &blocked);
    if (!thread || !sw_wait_of(thread, wait) || !sw_still_in_call(&wait->caller))
        *wait = (struct sw_wait){0};
    if (activity == SW_UNSEEN)
        return is_endless(wait->kind) && !is_shared(wait);
    if (activity != SW_BLOCKED || !is_endless_futex_wait(&blocked))
        return false;
    if (!wait->kind)
        wait->object = blocked.arguments[0];
    return blocked.arguments[1] & FUTEX_PRIVATE_FLAG || wait->kind == SW_WAIT_JOIN ||
           sw_memory_is_private(blocked.arguments[0]);
}

static void describe(struct pass *pass, int tid, struct sw_thread *thread, const struct sw_wait *wait)
{
    static struct sw_backtrace trace;
    struct sw_thread_state_row row = {.tid = (uint32_t)tid};
    sw_proc_thread_name(tid, row.name, sizeof row.name);
    if (!sw_blocked_trace_of(tid, thread, &trace))
        trace.count = 0;
    row.role = SW_ROLE_CULPRIT;
    row.wait_kind = (uint8_t)wait->kind;
    row.object = sw_write_object(wait->object);
    row.waited_ns = pass->waited_ns;
    row.flags = SW_STATE_ALL_WAITING | SW_STATE_WAITED_AT_LEAST;
    sw_evidence_add_thread(pass->evidence, row, thread, &trace);
}

static bool visit_thread(int directory, const char *name, void *context)
{
    (void)directory;
    struct pass *pass = context;
    char children[8];
    int tid = (int)sw_take_number(&name, 10);
    if (tid == sw_agent.watcher_tid || sw_proc_is_ended_main_thread(tid))
        return true;
    bool calls_back = tid == sw_callback_thread_tid();
    if (calls_back && (pass->reported || sw_callback_thread_is_idle()))
        return true;
    struct sw_thread *thread = sw_holders_thread(&pass->holders, tid);
    struct sw_wait wait;
    if (!waits_for_good(tid, thread, &wait) ||
        (pass->child_would_wake && sw_proc_read_task(tid, "children", children, sizeof children) > 0)) {
        pass->free_tid = tid;
        return false;
    }
    pass->fingerprint += calls_back ? 0 : sw_mix(sw_thread_cpu_ns(tid) + ((uint64_t)tid << 40));
    pass->threads++;
    sw_standstill_add(&pass->standstill, wait.kind, wait.object,
                      thread && SW_PEEK(thread->newest_semaphore) == wait.object);
    if (pass->evidence)
        describe(pass, tid, thread, &wait);
    return true;
}

/* Returns a fingerprint if every thread waits for good, or else 0. */
static uint64_t run_pass(struct pass *pass)
{
    int tasks = (int)SW_SYSCALL(openat, sw_proc_directory, "task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (tasks < 0)
        return 0;
    if (sw_holders_gather(&pass->holders))
        sw_list_directory(tasks, visit_thread, pass);
    sw_holders_free(&pass->holders);
    SW_SYSCALL(close, tasks);
    return pass->free_tid ? 0 : pass->fingerprint;
}

static bool is_handled_by_program(uint64_t signal)
{
    struct sw_kernel_sigaction action = {0};
    return signal != SW_SIGNAL && SW_SYSCALL(rt_sigaction, signal, NULL, &action, sizeof action.mask) == 0 &&
           action.handler != (void *)SIG_DFL && action.handler != (void *)SIG_IGN &&
           !sw_fatal_is_ours(action.handler) && !sw_sigprof_believed(action.handler);
}

static bool read_timer(char *line, void *context)
{
    bool *would_wake = context;
    uint64_t signal = sw_number_after(line, "signal: ", 0);
    *would_wake = signal && is_handled_by_program(signal);
    return !*would_wake;
}

/* A program that handles the signal of a timer, of input or of its child's end may be waiting for that. */
static bool expects_no_signal(struct pass *pass)
{
    char line[128];
    bool timer_would_wake = false;
    sw_read_lines(sw_proc_directory, "timers", line, sizeof line, read_timer, &timer_would_wake);
    pass->child_would_wake = is_handled_by_program(SIGCHLD);
    return !timer_would_wake && !is_handled_by_program(SIGALRM) && !is_handled_by_program(SIGIO);
}

/* SIGINT is left out, as interpreters handle it whatever their script does. */
static bool awaits_a_command(const struct pass *pass)
{
    return sw_standstill_may_await_signal(&pass->standstill) &&
           (is_handled_by_program(SIGTERM) || is_handled_by_program(SIGHUP) ||
            is_handled_by_program(SIGUSR1) || is_handled_by_program(SIGUSR2));
}

static bool hooks_say_otherwise(void)
{
    SW_EACH_THREAD(thread) {
        uint64_t tag = SW_PEEK(thread->call.tag);
        if (sw_thread_running(thread) && !thread->apart && tag && !is_endless(SW_CALL_KIND(tag)))
            return true;
    }
    return false;
}

static bool has_used_cpu(struct sw_all_waiting *state)
{
    struct timespec all = {0}, own = {0};
    SW_SYSCALL(clock_gettime, CLOCK_THREAD_CPUTIME_ID, &own);
    SW_SYSCALL(clock_gettime, CLOCK_PROCESS_CPUTIME_ID, &all);
    uint64_t before = state->process_cpu_ns;
    state->process_cpu_ns =
        (uint64_t)((all.tv_sec - own.tv_sec) * (int64_t)SW_SECOND + all.tv_nsec - own.tv_nsec);
    return state->process_cpu_ns > before + CPU_NOISE;
}

/* A thread whose clock has not moved is where it was, so an idle program costs one question to the kernel. */
static bool free_thread_sleeps_on(const struct sw_all_waiting *state)
{
    return state->free_cpu_ns && sw_thread_cpu_ns(state->free_tid) == state->free_cpu_ns;
}

static bool same_thread_is_free(struct sw_all_waiting *state)
{
    struct sw_blocked blocked;
    uint64_t cpu_ns = state->free_tid ? sw_thread_cpu_ns(state->free_tid) : 0;
    bool is_free = cpu_ns && sw_thread_activity(state->free_tid, &blocked) == SW_BLOCKED &&
                   !is_endless_futex_wait(&blocked) && !sw_proc_is_ended_main_thread(state->free_tid);
    state->free_cpu_ns = is_free ? cpu_ns : 0;
    return is_free;
}

static uint64_t check(struct sw_all_waiting *state, struct pass *pass)
{
    if (sw_deadlocked.threads || hooks_say_otherwise() || free_thread_sleeps_on(state) ||
        (!state->fingerprint && has_used_cpu(state)) || same_thread_is_free(state))
        return 0;
    uint64_t fingerprint = run_pass(pass);
    state->free_tid = pass->free_tid == sw_callback_thread_tid() ? 0 : pass->free_tid;
    return fingerprint;
}

static void end(struct sw_all_waiting *state, struct sw_case *stall)
{
    if (state->reported)
        sw_case_close(stall, SW_PHASE_ENDED);
    state->reported = false;
}

static void report(struct sw_all_waiting *state, struct sw_case *stall, uint64_t now)
{
    struct sw_wait_evidence evidence = {0};
    struct pass excuses = {0}, pass = {.evidence = &evidence, .waited_ns = now - state->since_ns};
    if (!expects_no_signal(&excuses) || run_pass(&excuses) != state->fingerprint ||
        awaits_a_command(&excuses)) {
        state->since_ns = now;
        return;
    }
    stall->value = (double)pass.waited_ns;
    pass.reported = sw_callback_thread_is_idle();
    sw_case_open(stall, SW_COUNTER_NONE, state->since_ns);
    sw_messages_collect();
    state->reported = run_pass(&pass) == state->fingerprint;
    sw_evidence_write(&evidence, stall->number);
    if (state->reported)
        sw_case_report(stall, 0);
    else
        sw_case_drop(stall);
}

/* The deadlock rule is given time to report first, since it can say more. */
static uint64_t timeout_ns(void)
{
    const struct sw_settings *settings = &sw_agent.settings;
    uint64_t proof_ns = settings->deadlock_after + 3 * sw_look_gap_ns();
    return SW_MAX(settings->stall_after, settings->kinds[SW_INCIDENT_DEADLOCK].enabled ? proof_ns : 0);
}

/* A standstill has a new cause if the threads wait in other places. */
static bool may_open(struct sw_case *stall)
{
    uint64_t places = 1;
    SW_EACH_THREAD(thread)
        if (sw_thread_known(thread) && !thread->apart &&
            SW_CALL_KIND(SW_PEEK(thread->call.tag)) != SW_WAIT_NONE)
            places += sw_mix(SW_PEEK(thread->call.caller.pc));
    sw_case_weigh_key(stall, places);
    return sw_case_may_open_for_evidence(stall, SW_NOTICE_NONE);
}

void sw_all_waiting_look(struct sw_all_waiting *state, struct sw_case *stall, uint64_t now)
{
    if (now < state->next_check_ns)
        return;
    struct pass pass = {.reported = state->reported};
    uint64_t fingerprint = check(state, &pass);
    state->next_check_ns = now + SW_MAX(sw_look_gap_ns() / 2, pass.threads * REST_PER_THREAD);
    if (!fingerprint || fingerprint != state->fingerprint) {
        state->fingerprint = fingerprint;
        state->since_ns = now;
        end(state, stall);
    } else if (!stall->ongoing && now - state->since_ns >= timeout_ns() && may_open(stall) &&
               !sw_missed_beats_cover(state->since_ns)) {
        report(state, stall, now);
    }
}

/* A thread that ends the program by its own doing has left its wait. */
void sw_all_waiting_finish(struct sw_all_waiting *state, struct sw_case *stall)
{
    SW_EACH_THREAD(thread)
        if (sw_thread_known(thread) && !thread->apart && state->reported &&
            SW_PEEK(thread->call.tag) != thread->watch.call_tag)
            end(state, stall);
}
