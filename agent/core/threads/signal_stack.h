/* The stack that the agent's signal handlers run on, so that they need no room on the thread's own.
 * Where the program sets one of its own, they run on that. Context: hook, on the thread itself. */
#pragma once
#include <signal.h>

#include "agent/core/state/thread.h"

void sw_signal_stack_install(struct sw_thread *thread);
void sw_signal_stack_remove(struct sw_thread *thread);

/* The program has a handler that asks for the signal stack. `thread` is the caller, or NULL. */
void sw_signal_stack_expect_program(struct sw_thread *thread);

/* The program has set or removed a signal stack of its own. */
void sw_signal_stack_changed(struct sw_thread *thread);

/* Context: signal. */
bool sw_signal_stack_is_ours(const struct sw_thread *thread, const stack_t *stack);

/* Context: signal. Whether this address is on the thread's signal stack, ours or the program's. */
SW_INLINE bool sw_on_signal_stack(const struct sw_thread *thread, uintptr_t address)
{
    return address - (uintptr_t)thread->signal_stack_in_use.ss_sp < thread->signal_stack_in_use.ss_size;
}
