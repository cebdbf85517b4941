/* Context: signal. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

/* For the program's raw rt_sigaction of the agent's signal. Returns whether the call has been answered with
 * success; if not, the kernel is to get it. */
bool sw_answer_raw_action(const void *action, void *old, size_t mask_size);
