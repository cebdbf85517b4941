#include "agent/core/threads/fatal.h"

#include <sys/prctl.h>

#include "agent/core/base/notes.h"
#include "agent/core/base/real.h"
#include "agent/core/base/sandbox.h"
#include "agent/core/glibc/layout.h"
#include "agent/core/threads/kills.h"
#include "agent/core/threads/signal_stack.h"

#define BIT(signal) (1U << (signal))
#define FAULTS \
    (BIT(SIGSEGV) | BIT(SIGBUS) | BIT(SIGILL) | BIT(SIGFPE) | BIT(SIGABRT) | BIT(SIGTRAP) | BIT(SIGSYS))
/* With the faults and these signals recorded, an end that leaves no record is a SIGKILL. */
#define REQUESTS                                                                                            \
    (BIT(SIGHUP) | BIT(SIGINT) | BIT(SIGQUIT) | BIT(SIGTERM) | BIT(SIGPIPE) | BIT(SIGALRM) | BIT(SIGUSR1) | \
     BIT(SIGUSR2) | BIT(SIGXCPU) | BIT(SIGXFSZ) | BIT(SIGVTALRM) | BIT(SIGPROF) | BIT(SIGIO) | BIT(SIGPWR))
#define SIGNAL_LIMIT 32
#define FRAME_AND_HANDLER (6 * SW_KIB)
#define MAX_WAIT_MS 6000
#define DELIVERY_MS 200

SW_REAL_SLOT(abort);

struct sw_death sw_death;

static _Atomic uint32_t covered;
static _Atomic uint32_t ever_handled; /* by the program */
static _Atomic int struck_tid;
static struct sw_kernel_sigaction believed[SIGNAL_LIMIT];
static void (*relayed[SIGNAL_LIMIT])(int, siginfo_t *, void *); /* unlike `believed`, never the default */
static __thread volatile bool holding;
static __thread volatile int held_signal;
static struct sw_kernel_sigaction like_ours; /* for its restorer */

static void stand_in(int signal, siginfo_t *info, void *context);
static void relay(int signal, siginfo_t *info, void *context);
static bool raised_by_abort(const ucontext_t *context);

bool sw_is_fault(int signal)
{
    return signal > 0 && signal < SIGNAL_LIMIT && FAULTS & BIT(signal);
}

static bool is_covered(int signal)
{
    return signal > 0 && signal < SIGNAL_LIMIT && covered & BIT(signal);
}

bool sw_fatal_is_ours(void *handler)
{
    return handler == (void *)stand_in || handler == (void *)relay;
}

struct sw_kernel_sigaction sw_fatal_believed(int signal)
{
    return believed[(unsigned)signal % SIGNAL_LIMIT];
}

uintptr_t sw_signal_return_address(void)
{
    return (uintptr_t)like_ours.restorer;
}

/* Sets the action, unless another thread has just set one other than `expected`. */
static void replace(int signal, void *expected, const struct sw_kernel_sigaction *action)
{
    struct sw_kernel_sigaction was = sw_swap_action(signal, action);
    if (was.handler != expected)
        sw_swap_action(signal, &was);
}

static void cover(int signal)
{
    struct sw_kernel_sigaction theirs = sw_swap_action(signal, NULL), ours = theirs;
    if (theirs.handler == (void *)SIG_IGN || sw_fatal_is_ours(theirs.handler))
        return;
    if (theirs.handler != (void *)SIG_DFL)
        ever_handled |= BIT(signal);
    if (theirs.handler == (void *)SIG_DFL) {
        ours = like_ours;
    } else if (theirs.flags & SA_RESETHAND || signal == SIGABRT) {
        /* After such a handler, the kernel or abort restores the default without passing a hook. */
        if (signal == SIGABRT)
            sw_assumption_needed(SW_GLIBC_ABORT_SIZE);
        relayed[signal] = theirs.handler;
        ours.handler = relay;
        ours.flags |= SA_SIGINFO;
    } else {
        return;
    }
    believed[signal] = theirs;
    replace(signal, theirs.handler, &ours);
}

static void uncover(int signal)
{
    void *handler = sw_swap_action(signal, NULL).handler;
    if (sw_fatal_is_ours(handler))
        replace(signal, handler, &believed[signal]);
}

static void wait_to_die(void)
{
    for (int naps = 0; naps < MAX_WAIT_MS; naps++)
        sw_nap(SW_MILLISECOND);
}

/* Returns whether the caller is the one to fill in sw_death and call have_recorded. */
static bool is_first(void)
{
    if (!sw_lifecycle())
        return false;
    int tid = (int)SW_SYSCALL(gettid), other = 0;
    if (atomic_compare_exchange_strong(&struck_tid, &other, tid))
        return true;
    if (other != tid)
        wait_to_die();
    return false;
}

static void have_recorded(int signal)
{
    sw_death.thread = sw_self->real ? sw_self : NULL;
    sw_death.signal = signal;
    sw_kill_log_death(signal);
    sw_agent.lifecycle->ending(SW_END_SIGNAL, signal);
}

/* A handler may have caught the signal that was sent, and raised it again. */
static bool is_intended(int signal, const ucontext_t *context)
{
    if (!sw_is_fault(signal) || !sw_death.sender || sw_death.raised_again)
        return false;
    if (sw_death.sender != sw_agent.pid)
        return sw_run_just_sent(signal, sw_death.sender);
    /* A crash handler that raises its own process's signal looks like a parent that passes on its child's. */
    return sw_run_just_sent(signal, 0) ||
           (!(ever_handled & BIT(signal)) && sw_child_just_died_of(signal) && !raised_by_abort(context));
}

static void record(int signal, const siginfo_t *info, const ucontext_t *context)
{
    if (!is_first())
        return;
    sw_death.code = info->si_code;
    sw_death.sender = info->si_code <= 0 && info->si_code != SI_TIMER ? info->si_pid : 0;
    sw_death.address = info->si_code > 0 ? (uintptr_t)info->si_addr : 0;
    /* A handler raised the signal while it was blocked, and has returned to the instruction that faulted. */
    sw_death.raised_again = info->si_code == SI_TKILL && sw_death.sender == sw_agent.pid &&
                            (signal == SIGSEGV || signal == SIGBUS) && !sw_after_system_call(context) &&
                            sw_fault_address(context, &sw_death.address);
    sw_death.intended = is_intended(signal, context);
    sw_death.writing = sw_fault_was_write(context);
    sw_registers_of_signal(&sw_death.registers, context);
    have_recorded(signal);
}

/* The same signal, with the same details, is delivered as the handler returns, so status and core are as they
 * would have been. */
static void stand_in(int signal, siginfo_t *info, void *context)
{
    if (holding && !sw_is_fault(signal)) {
        held_signal = signal;
        return;
    }
    long pid = SW_SYSCALL(getpid), tid = SW_SYSCALL(gettid);
    /* The first process of a namespace does not die of what is merely sent to it. */
    if (pid == 1 && info->si_code <= 0 && signal != SIGABRT)
        return;
    if (pid != 1 || info->si_code > 0 || info->si_pid == 1)
        record(signal, info, context);
    sw_swap_action(signal, &(struct sw_kernel_sigaction){.handler = (void *)SIG_DFL});
    /* The signal may have come during sigsuspend, whose mask is now undone. */
    *sw_kernel_mask(&((ucontext_t *)context)->uc_sigmask) &= ~(1UL << (signal - 1));
    if ((pid == 1 && info->si_code > 0) || SW_SYSCALL(rt_tgsigqueueinfo, pid, tid, signal, info) == 0)
        return;
    SW_SYSCALL(tgkill, pid, tid, signal);
}

static bool raised_by_abort(const ucontext_t *context)
{
    struct sw_registers registers;
    sw_registers_of_signal(&registers, context);
    uintptr_t code = (uintptr_t)sw_real_function(&sw_real_abort), word;
    for (uintptr_t i = 0;
         i < 32 && sw_copy_checked(&word, registers.value[SW_REG_SP] + i * sizeof word, sizeof word); i++)
        if (word - code < SW_ABORT_CODE_SIZE)
            return true;
    return false;
}

static SW_OUT_OF_LINE void after_abort_handler(siginfo_t *info, void *context)
{
    if (info->si_code == SI_TKILL && sw_in_own_process() && raised_by_abort(context))
        record(SIGABRT, info, context);
}

static void relay(int signal, siginfo_t *info, void *context)
{
    void (*theirs)(int, siginfo_t *, void *) = relayed[signal];
    if (believed[signal].flags & SA_RESETHAND && sw_in_own_process())
        sw_fatal_changed(signal, (uintptr_t)context);
    if (signal != SIGABRT) {
        theirs(signal, info, context);
        return;
    }
    theirs(signal, info, context);
    after_abort_handler(info, context);
}

static bool is_cramped(uintptr_t sp)
{
    const struct sw_thread *self = sw_self;
    return sw_on_signal_stack(self, sp) &&
           sp - (uintptr_t)self->signal_stack_in_use.ss_sp < FRAME_AND_HANDLER;
}

void sw_fatal_changed(int signal, uintptr_t sp)
{
    if (is_covered(signal) && sw_in_own_process() && !is_cramped(sp))
        cover(signal);
}

void sw_fatal_before_raise(int signal, struct sw_caller caller)
{
    if (!is_covered(signal) || !is_cramped(caller.sp) || !sw_in_own_process() ||
        sw_swap_action(signal, NULL).handler != (void *)stand_in)
        return;
    uncover(signal);
    if (signal == SIGABRT && is_first()) {
        sw_death.code = SI_TKILL;
        sw_registers_of_caller(&sw_death.registers, &caller);
        have_recorded(signal);
    }
}

void sw_fatal_give_way(void)
{
    int tid = struck_tid;
    if (tid && tid != SW_SYSCALL(gettid))
        wait_to_die();
}

void sw_fatal_await(int signal)
{
    uint64_t blocked = 0;
    if (!is_covered(signal) || !sw_in_own_process() || sw_agent.pid == 1)
        return;
    SW_SYSCALL(rt_sigprocmask, SIG_BLOCK, NULL, &blocked, sizeof blocked);
    /* Another thread may take the signal with sigwait instead. */
    if (!(blocked >> (signal - 1) & 1) && sw_swap_action(signal, NULL).handler == (void *)stand_in)
        for (int naps = 0; naps < DELIVERY_MS && !struck_tid; naps++)
            sw_nap(SW_MILLISECOND);
    sw_fatal_give_way();
}

void sw_fatal_hold(void)
{
    holding = true;
}

void sw_fatal_release(void)
{
    holding = false;
    if (held_signal) {
        long pid = SW_SYSCALL(getpid), tid = SW_SYSCALL(gettid);
        SW_SYSCALL(tgkill, pid, tid, held_signal);
        held_signal = 0;
    }
}

void sw_fatal_stand_in(void)
{
    SW_SYSCALL(prctl, PR_GET_PDEATHSIG, &sw_parent_death_signal);
    /* An action that the C library has set shows where handlers return to. */
    like_ours = sw_swap_action(SW_SIGNAL, NULL);
    if (!like_ours.restorer)
        like_ours = sw_swap_action(SIGPROF, NULL);
    like_ours.handler = stand_in;
    like_ours.flags |= SA_SIGINFO | SA_ONSTACK | SA_RESTART;
    like_ours.mask = ~0ULL;
    if (!like_ours.restorer) {
        sw_note(SW_NOTE_FEATURE_OFF,
                "crashes have no stacks, because this C library uses its signals differently");
        return;
    }
    /* The first process of a namespace dies only of a fault that repeats. */
    covered = sw_agent.pid == 1 ? FAULTS & ~(BIT(SIGTRAP) | BIT(SIGSYS)) : FAULTS | REQUESTS;
    for (int signal = 1; signal < SIGNAL_LIMIT; signal++)
        if (is_covered(signal))
            cover(signal);
}

void sw_fatal_withdraw(void)
{
    uint32_t were = atomic_exchange(&covered, 0);
    for (int signal = 1; signal < SIGNAL_LIMIT; signal++)
        if (were & BIT(signal))
            uncover(signal);
}

void sw_fatal_forked(void)
{
    struck_tid = held_signal = 0;
    holding = false;
    sw_death.signal = 0;
    sw_death.intended = false;
    sw_parent_death_signal = 0;
    /* The kernel ignores such signals for pid 1, so the agent's handlers must not interrupt it. */
    if (SW_SYSCALL(getpid) == 1)
        sw_fatal_withdraw();
}
