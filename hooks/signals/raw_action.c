#include "hooks/signals/raw_action.h"

#include "agent/core/base/sandbox.h"
#include "agent/core/glibc/assumptions.h"
#include "agent/core/state/agent.h"

/* Launchers reset every signal before exec. Such a program has no use for the signal, and exec will reset it
 * anyway, so the agent keeps its handler and only shows the default. */
bool sw_answer_raw_action(const void *action, void *old, size_t mask_size)
{
    static struct sw_kernel_sigaction believed;
    static atomic_bool was_reset;
    struct sw_kernel_sigaction wanted = {0};
    if ((!action && !was_reset) || !sw_relies_on(SW_GLIBC_SIGNAL_33) || !sw_lifecycle())
        return false;
    bool resets = action && sw_copy_checked(&wanted, (uintptr_t)action, sizeof wanted) &&
                  wanted.handler == (void *)SIG_DFL;
    if ((action && !resets) || SW_SYSCALL(rt_sigaction, SW_SIGNAL, NULL, old, mask_size) < 0) {
        if (action)
            sw_agent.lifecycle->switch_off("the program took over the signal that it uses");
        return false;
    }
    if (old && was_reset)
        *(struct sw_kernel_sigaction *)old = believed;
    if (resets) {
        believed = wanted;
        was_reset = true;
    }
    return true;
}
