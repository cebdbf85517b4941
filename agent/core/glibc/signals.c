#include "agent/core/glibc/signals.h"

#include "agent/core/base/futex.h"
#include "agent/core/glibc/assumptions.h"

/* Without the signal, the watcher sleeps on a futex. That sees neither descriptors nor stops, so it is brief.
 */
#define NAP (25 * SW_MILLISECOND)
#define NAP_WITH_DESCRIPTORS (5 * SW_MILLISECOND)

static sw_signal_handler *glibc_handler;
static _Atomic int woken;

static bool take_over(sw_signal_handler *handler)
{
    struct sw_kernel_sigaction action = {0};
    SW_SYSCALL(rt_sigaction, SW_SIGNAL, NULL, &action, sizeof action.mask);
    if (action.handler == (void *)handler)
        return true;
    if (!(action.flags & SA_SIGINFO) || !action.restorer)
        return false;
    glibc_handler = action.handler;
    action.handler = handler;
    action.flags |= SA_ONSTACK | SA_RESTART;
    action.mask = ~0ULL;
    return SW_SYSCALL(rt_sigaction, SW_SIGNAL, &action, NULL, sizeof action.mask) == 0;
}

void sw_signal_take_over(sw_signal_handler *handler)
{
    if (sw_relies_on(SW_GLIBC_SIGNAL_33) && !take_over(handler) && !glibc_handler)
        sw_assumption_refute(SW_GLIBC_SIGNAL_33);
}

static uint64_t nap(uint64_t timeout_ns)
{
    uint64_t for_setuid = SW_SIGNAL_BIT, began = sw_now();
    SW_SYSCALL(rt_sigprocmask, SIG_UNBLOCK, &for_setuid, NULL, sizeof for_setuid);
    sw_await_change(&woken, false, began + timeout_ns);
    SW_SYSCALL(rt_sigprocmask, SIG_BLOCK, &for_setuid, NULL, sizeof for_setuid);
    woken = false;
    uint64_t slept_ns = sw_now() - began;
    return SW_MIN(slept_ns, timeout_ns);
}

uint64_t sw_signal_sleep(struct pollfd *ready, size_t count, uint64_t timeout_ns)
{
    if (!sw_relies_on(SW_GLIBC_SIGNAL_33))
        return nap(SW_MIN(timeout_ns, count ? NAP_WITH_DESCRIPTORS : NAP));
    uint64_t only_ours = ~SW_SIGNAL_BIT;
    struct timespec left = sw_timespec(timeout_ns);
    SW_SYSCALL(ppoll, ready, count, timeout_ns == SW_FOR_EVER ? NULL : &left, &only_ours, sizeof only_ours);
    return timeout_ns - sw_nanoseconds(left);
}

void sw_signal_wake(int tid)
{
    if (!sw_relies_on(SW_GLIBC_SIGNAL_33)) {
        sw_announce(&woken, true);
        return;
    }
    /* Not tgkill, which glibc's handler would take for its own. */
    static const siginfo_t wake = {.si_signo = SW_SIGNAL, .si_code = SI_QUEUE};
    long pid = SW_SYSCALL(getpid);
    SW_SYSCALL(rt_tgsigqueueinfo, pid, tid, SW_SIGNAL, &wake);
}

void sw_signal_pass_on(siginfo_t *info, void *context)
{
    if (info->si_code == SI_TKILL && glibc_handler)
        glibc_handler(SW_SIGNAL, info, context);
}
