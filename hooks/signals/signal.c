/* Keeps the agent's signal and signal stack out of the program's way, and out of its sight. */
#include <setjmp.h>
#include <signal.h>

#include "agent/core/glibc/assumptions.h"
#include "agent/core/threads/fatal.h"
#include "agent/core/threads/signal_stack.h"
#include "agent/core/threads/sigprof.h"
#include "agent/core/threads/timer.h"
#include "hooks/collectors.h"
#include "hooks/hook.h"

SW_HOOK(int, sigaltstack, (const stack_t *stack, stack_t *old))
{
    struct sw_thread *self = sw_thread_current();
    int result = SW_NEXT(sigaltstack)(stack, old);
    if (result != 0 || !self)
        return result;
    if (old && sw_signal_stack_is_ours(self, old))
        *old = (stack_t){.ss_flags = SS_DISABLE};
    if (stack && sw_lifecycle())
        sw_signal_stack_changed(self);
    return result;
}

static void show(struct sigaction *old, const struct sw_kernel_sigaction *believed)
{
    if (!believed)
        return;
    old->sa_handler = believed->handler;
    old->sa_flags = (int)believed->flags;
    old->sa_restorer = believed->restorer;
    *sw_kernel_mask(&old->sa_mask) = believed->mask;
}

/* A second signal frame may not fit on the program's signal stack, so ours waits while a handler runs there.
 * Not so for a handler that leaves its own signal unblocked: it may jump out and never restore the mask. */
SW_HOOK(int, sigaction, (int number, const struct sigaction *action, struct sigaction *old))
{
    struct sigaction guarded;
    bool was_guarded = sw_sigprof_is_guarding(number);
    if (action) {
        sw_boehm_notice(number, SW_CALLER().pc);
        sw_sigprof_forget_guard(number);
        if (number == SIGPROF)
            sw_timers_yield();
    }
    if (action && (action->sa_flags & (SA_ONSTACK | SA_NODEFER)) == SA_ONSTACK && sw_agent_prepare()) {
        guarded = *action;
        if (sw_relies_on(SW_GLIBC_SIGNAL_33))
            *sw_kernel_mask(&guarded.sa_mask) |= SW_SIGNAL_BIT;
        sw_sigprof_guard(number, sw_kernel_mask(&guarded.sa_mask));
        action = &guarded;
    }
    if (action && action->sa_flags & SA_ONSTACK && action->sa_handler != SIG_DFL &&
        action->sa_handler != SIG_IGN && sw_in_own_process())
        sw_signal_stack_expect_program(sw_thread_current());
    struct sw_kernel_sigaction believed = sw_fatal_believed(number);
    int result = SW_NEXT(sigaction)(number, action, old);
    if (result == 0 && old)
        show(old, sw_fatal_is_ours(old->sa_handler) ? &believed : sw_sigprof_believed(old->sa_handler));
    if (result == 0 && action)
        sw_fatal_changed(number, SW_CALLER().sp);
    if (result == 0 && old)
        *sw_kernel_mask(&old->sa_mask) &= ~(SW_SIGNAL_BIT | (was_guarded ? SW_SIGPROF_BIT : 0));
    return result;
}

/* A jump out of a handler on the signal stack that restores no mask would leave our signal blocked for good.
 */
#define JUMPS(name)                                                                                   \
    SW_HOOK(void, name, (jmp_buf to, int value))                                                      \
    {                                                                                                 \
        if (SW_UNLIKELY(sw_on_signal_stack(sw_self, SW_CALLER().sp)) && !sw_jump_restores_mask(to) && \
            sw_in_own_process())                                                                      \
            sw_timer_unblock();                                                                       \
        SW_NEXT(name)(to, value);                                                                     \
    }

JUMPS(longjmp)
JUMPS(_longjmp)
JUMPS(siglongjmp)
JUMPS(__longjmp_chk)
