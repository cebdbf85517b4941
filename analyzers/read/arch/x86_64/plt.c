#include "analyzers/read/arch/plt.h"

#include <elf.h>
#include <string.h>

#define JUMP_SIZE 6 /* ff 25 and a 32-bit distance: jmp *distance(%rip) */

bool sw_plt_knows_machine(unsigned machine)
{
    return machine == EM_X86_64;
}

enum sw_slot_relocation sw_plt_relocation(uint64_t type)
{
    if (type == R_X86_64_IRELATIVE)
        return SW_RELOCATION_IFUNC;
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT ? SW_RELOCATION_SYMBOL
                                                                   : SW_RELOCATION_OTHER;
}

size_t sw_plt_stub_size(uint64_t entry_size)
{
    return entry_size == 8 ? 8 : 16;
}

uint64_t sw_plt_slot_at(const struct sw_instructions *stub, uint64_t offset)
{
    if (offset + JUMP_SIZE > stub->size || stub->bytes[offset] != 0xff || stub->bytes[offset + 1] != 0x25)
        return 0;
    int32_t distance;
    memcpy(&distance, stub->bytes + offset + 2, sizeof distance);
    return stub->start + offset + JUMP_SIZE + (uint64_t)(int64_t)distance;
}
