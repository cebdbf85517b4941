/* Borrows SIGPROF for the CPU timers, for as long as the program makes no use of it. Context: signal. */
#pragma once
#include "agent/core/state/thread.h"

#define SW_SIGPROF_BIT ((uint64_t)1 << (SIGPROF - 1))

/* Context: hook. Installs the handler, unless the program has used the signal or its action is not the
 * default. `tick` gets the signals that carry sw_sigprof_mark. */
bool sw_sigprof_borrow(sw_signal_handler *tick);
bool sw_sigprof_is_borrowed(void);
union sigval sw_sigprof_mark(void);

/* Whether the borrowed signal's action has been changed by a call that has no hook. */
bool sw_sigprof_was_replaced(void);

/* Leaves the signal to the program, for good. If it is borrowed, `end_timers` is called first. */
void sw_sigprof_give_back(void (*end_timers)(void));
bool sw_sigprof_is_given_back(void);

/* For a thread that is about to unblock the borrowed signal, and has no room for its frame. */
void sw_sigprof_drop_tick(void);

/* Has ticks wait while a handler that is being set for signal `number` runs; `mask` is that handler's. */
void sw_sigprof_guard(int number, unsigned long *mask);
void sw_sigprof_forget_guard(int number);
bool sw_sigprof_is_guarding(int number);

/* What the program believes the action to be, if the kernel's handler is this one. NULL for another handler.
 */
const struct sw_kernel_sigaction *sw_sigprof_believed(void *handler);
