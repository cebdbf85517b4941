/* The hooks that have versions. Each processor's symbol_versions.h lists:
 * - SW_LATER_SYMBOLS, which some glibc that can load the agent lacks;
 * - SW_LATER_THREAD_SYMBOLS, likewise, which got a second version when they moved to libc in 2.34;
 * - SW_OLDEST_SYMBOLS, whose first version behaves differently and has a hook of its own, oldest_NAME. */
#pragma once

/* The agent loads from glibc 2.17 on, but before this release it only passes calls on. */
#define SW_MIN_GLIBC "2.28"

#if defined(__x86_64__)
#include "agent/arch/x86_64/symbol_versions.h"
#else
#error "selfwatch has not been ported to this processor"
#endif
