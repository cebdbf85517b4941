#include "agent/core/threads/sigprof.h"

#include "agent/core/base/futex.h"
#include "agent/core/base/real.h"
#include "agent/core/threads/fatal.h"

SW_REAL_SLOT(sigaction);

enum owner { NOBODY, AGENT, CHANGING_HANDS, PROGRAM };

static _Atomic int owner;
static _Atomic uint64_t guarded; /* a bit for each signal to whose mask the agent added SIGPROF */
static struct sw_kernel_sigaction believed;
static sw_signal_handler *on_tick;

union sigval sw_sigprof_mark(void)
{
    return (union sigval){.sival_ptr = &believed};
}

static bool is_tick(const siginfo_t *info)
{
    return info->si_code == SI_TIMER && info->si_ptr == &believed;
}

static void restore_action(void)
{
    sw_swap_action(SIGPROF, &believed);
    sw_fatal_changed(SIGPROF, (uintptr_t)__builtin_frame_address(0));
}

static void send_to_own_thread(const siginfo_t *info)
{
    long pid = SW_SYSCALL(getpid), tid = SW_SYSCALL(gettid);
    SW_SYSCALL(rt_tgsigqueueinfo, pid, tid, SIGPROF, info);
}

/* Any other SIGPROF, such as that of setitimer, meets the default action. Only pid 1 survives that. */
static void on_signal(int number, siginfo_t *info, void *context)
{
    if (is_tick(info)) {
        on_tick(number, info, context);
    } else if (SW_SYSCALL(getpid) != 1) {
        restore_action();
        /* The signal may have come during sigsuspend, whose mask is now undone. */
        *sw_kernel_mask(&((ucontext_t *)context)->uc_sigmask) &= ~SW_SIGPROF_BIT;
        send_to_own_thread(info);
    }
}

bool sw_sigprof_borrow(sw_signal_handler *tick)
{
    if (owner != NOBODY)
        return owner == AGENT;
    believed = sw_swap_action(SIGPROF, NULL);
    int nobody = NOBODY;
    if (believed.handler != (void *)SIG_DFL ||
        !atomic_compare_exchange_strong(&owner, &nobody, CHANGING_HANDS))
        return false;
    on_tick = tick;
    /* The C library supplies the code that handlers return to. A sanitizer's sigaction would put a handler of
     * its own in between, so the rest is set directly. */
    __typeof__(sigaction) *set_action = sw_real_function(&sw_real_sigaction);
    set_action(SIGPROF, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    struct sw_kernel_sigaction ours = sw_swap_action(SIGPROF, NULL);
    ours.handler = on_signal;
    ours.flags |= SA_SIGINFO | SA_ONSTACK | SA_RESTART;
    ours.mask = ~0ULL;
    sw_swap_action(SIGPROF, ours.restorer ? &ours : &believed);
    sw_announce(&owner, ours.restorer ? AGENT : PROGRAM);
    return ours.restorer;
}

bool sw_sigprof_is_borrowed(void)
{
    return owner == AGENT;
}

bool sw_sigprof_is_given_back(void)
{
    return owner == PROGRAM;
}

bool sw_sigprof_was_replaced(void)
{
    return owner == AGENT && sw_swap_action(SIGPROF, NULL).handler != (void *)on_signal;
}

/* Takes pending ticks until it meets a SIGPROF that is none, and returns whether it did. */
static bool take_pending(siginfo_t *info)
{
    uint64_t only = SW_SIGPROF_BIT;
    struct timespec at_once = {0, 0};
    while (SW_SYSCALL(rt_sigtimedwait, &only, info, &at_once, sizeof only) == SIGPROF)
        if (!is_tick(info))
            return true;
    return false;
}

void sw_sigprof_drop_tick(void)
{
    siginfo_t info = {0};
    if (take_pending(&info))
        send_to_own_thread(&info);
}

/* Ignoring a signal discards it on every thread, so one that waits for the program is taken out first. */
static void discard_ticks(void)
{
    siginfo_t info = {0};
    bool theirs = take_pending(&info);
    struct sw_kernel_sigaction was =
        sw_swap_action(SIGPROF, &(struct sw_kernel_sigaction){.handler = (void *)SIG_IGN});
    if (was.handler == (void *)on_signal)
        restore_action();
    else
        sw_swap_action(SIGPROF, &was);
    if (theirs)
        send_to_own_thread(&info);
}

static void remove_guards(void)
{
    for (uint64_t left = atomic_exchange(&guarded, 0); left; left &= left - 1) {
        int number = __builtin_ctzll(left) + 1;
        struct sw_kernel_sigaction action = sw_swap_action(number, NULL);
        action.mask &= ~SW_SIGPROF_BIT;
        if (!sw_fatal_is_ours(action.handler))
            sw_swap_action(number, &action);
    }
}

void sw_sigprof_give_back(void (*end_timers)(void))
{
    int was = NOBODY;
    if (atomic_compare_exchange_strong(&owner, &was, PROGRAM) || was == PROGRAM)
        return;
    uint64_t all = ~SW_SIGNAL_BIT, before = 0;
    SW_SYSCALL(rt_sigprocmask, SIG_BLOCK, &all, &before, sizeof all);
    sw_await_change(&owner, CHANGING_HANDS, sw_now() + SW_SECOND);
    was = AGENT;
    if (atomic_compare_exchange_strong(&owner, &was, CHANGING_HANDS)) {
        end_timers();
        /* The watcher finds a replaced action, and a signal that it took would never reach the program. */
        if (sw_swap_action(SIGPROF, NULL).handler == (void *)on_signal)
            discard_ticks();
        remove_guards();
        sw_announce(&owner, PROGRAM);
    }
    sw_await_change(&owner, CHANGING_HANDS, sw_now() + SW_SECOND);
    SW_SYSCALL(rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof all);
}

static uint64_t bit_of(int number)
{
    return number >= 1 && number <= 64 ? (uint64_t)1 << (number - 1) : 0;
}

void sw_sigprof_guard(int number, unsigned long *mask)
{
    if (owner != AGENT || *mask & SW_SIGPROF_BIT || !sw_in_own_process())
        return;
    *mask |= SW_SIGPROF_BIT;
    guarded |= bit_of(number);
}

void sw_sigprof_forget_guard(int number)
{
    if (sw_sigprof_is_guarding(number) && sw_in_own_process())
        guarded &= ~bit_of(number);
}

bool sw_sigprof_is_guarding(int number)
{
    return guarded & bit_of(number);
}

const struct sw_kernel_sigaction *sw_sigprof_believed(void *handler)
{
    return handler == (void *)on_signal ? &believed : NULL;
}
