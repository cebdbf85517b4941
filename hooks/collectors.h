/* Times the pauses of garbage collectors. Each is recognised by a call that it makes as it starts, so a
 * program without one pays nothing, and it makes no difference when it was loaded. Context: hook. */
#pragma once
#include <stdint.h>

/* The code at `caller` is setting a handler for this signal. */
void sw_boehm_notice(int signal, uintptr_t caller);

/* The code at `caller` is about to start a thread with this argument. */
void sw_jvm_notice(uintptr_t caller, void *argument);
