/* What glibc does with signals. Context: signal. */
#pragma once
#include <poll.h>
#include <setjmp.h>
#include <signal.h>

#include "agent/core/base/base.h"

/* glibc keeps this signal for setuid and will not let a program block, handle or wait for it, and its own
 * handler ignores what glibc did not send. So the agent can use it without the program ever seeing it. */
#define SW_SIGNAL 33
#define SW_SIGNAL_BIT ((uint64_t)1 << (SW_SIGNAL - 1))

typedef void sw_signal_handler(int number, siginfo_t *info, void *context);

/* Installs `handler` for SW_SIGNAL in place of glibc's, which is there once a thread has been created. The
 * first call is the probe of SW_GLIBC_SIGNAL_33. Context: hook. */
void sw_signal_take_over(sw_signal_handler *handler);

/* The watcher's sleep, which also ends when a descriptor is ready or sw_signal_wake names the thread. Returns
 * how long it slept, less any time for which the process was stopped. */
uint64_t sw_signal_sleep(struct pollfd *ready, size_t count, uint64_t timeout_ns);
void sw_signal_wake(int tid);

/* The kernel's sigaction. Returns the action that the signal had. */
static inline struct sw_kernel_sigaction sw_swap_action(int number, const struct sw_kernel_sigaction *action)
{
    struct sw_kernel_sigaction was = {0};
    SW_SYSCALL(rt_sigaction, number, action, &was, sizeof was.mask);
    return was;
}

/* For each SW_SIGNAL that reaches that handler. Those that setuid in another thread sent go on to glibc. */
void sw_signal_pass_on(siginfo_t *info, void *context);

/* The part of a set that the kernel reads. sigaddset and its like refuse SW_SIGNAL. */
SW_INLINE unsigned long *sw_kernel_mask(sigset_t *set)
{
    return &set->__val[0];
}

SW_INLINE bool sw_jump_restores_mask(const jmp_buf to)
{
    return to->__mask_was_saved;
}
