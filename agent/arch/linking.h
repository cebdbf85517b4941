/* What dynamic linking owes to the processor. Each processor's linking.h defines:
 * - SW_ELF_MACHINE;
 * - SW_RELOCATES_TO_SYMBOL(type), true for the relocations that store a symbol's address in a word. */
#pragma once
#if defined(__x86_64__)
#include "agent/arch/x86_64/linking.h"
#else
#error "selfwatch has not been ported to this processor"
#endif
