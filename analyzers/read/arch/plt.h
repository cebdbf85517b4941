/* What depends on the processor in a module's PLT and its relocations. Context: tool. */
#pragma once
#include "analyzers/read/arch/instructions.h"

enum sw_slot_relocation {
    SW_RELOCATION_OTHER,
    SW_RELOCATION_SYMBOL, /* fills a GOT slot with its symbol's address */
    SW_RELOCATION_IFUNC,  /* fills a GOT slot with what the resolver at its addend returns */
};

/* Whether the functions below understand a file with this e_machine. */
bool sw_plt_knows_machine(unsigned machine);
enum sw_slot_relocation sw_plt_relocation(uint64_t type);
/* `entry_size` is the section's sh_entsize, which not every linker sets. */
size_t sw_plt_stub_size(uint64_t entry_size);
/* The GOT slot that an instruction at this offset of a stub would jump through, or 0. */
uint64_t sw_plt_slot_at(const struct sw_instructions *stub, uint64_t offset);
