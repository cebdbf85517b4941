#include "agent/core/glibc/signals.h"

static sw_signal_handler *glibc_handler;

bool sw_signal_take_over(sw_signal_handler *handler)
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

void sw_signal_pass_on(siginfo_t *info, void *context)
{
    if (info->si_code == SI_TKILL)
        glibc_handler(SW_SIGNAL, info, context);
}
