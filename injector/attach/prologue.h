/* Context: tool. */
#pragma once
#include "agent/core/stacks/walk.h"

/* The kernel does not tell a blocked thread's frame pointer. This works it out from the stack pointer and
 * from what the function's prologue has put between the two. False if the code is not that simple. */
bool sw_recover_frame_pointer(struct sw_registers *registers);
