/* agent/arch/linking.h for x86-64. */
#pragma once
#include <elf.h>

#define SW_ELF_MACHINE EM_X86_64
#define SW_RELOCATES_TO_SYMBOL(type) \
    ((type) == R_X86_64_JUMP_SLOT || (type) == R_X86_64_GLOB_DAT || (type) == R_X86_64_64)
