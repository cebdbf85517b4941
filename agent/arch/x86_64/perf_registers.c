#include "agent/arch/perf_registers.h"

#include <asm/perf_regs.h>

/* The kernel writes the registers in the order of its own numbering. */
#define PC SW_REG_COUNT
static const struct {
    uint8_t kernel, dwarf;
} wanted[SW_PERF_REGISTER_COUNT] = {
    {PERF_REG_X86_AX, 0},   {PERF_REG_X86_BX, 3},   {PERF_REG_X86_CX, 2},   {PERF_REG_X86_DX, 1},
    {PERF_REG_X86_SI, 4},   {PERF_REG_X86_DI, 5},   {PERF_REG_X86_BP, 6},   {PERF_REG_X86_SP, 7},
    {PERF_REG_X86_IP, PC},  {PERF_REG_X86_R8, 8},   {PERF_REG_X86_R9, 9},   {PERF_REG_X86_R10, 10},
    {PERF_REG_X86_R11, 11}, {PERF_REG_X86_R12, 12}, {PERF_REG_X86_R13, 13}, {PERF_REG_X86_R14, 14},
    {PERF_REG_X86_R15, 15},
};

uint64_t sw_perf_register_mask(void)
{
    uint64_t mask = 0;
    for (int i = 0; i < SW_PERF_REGISTER_COUNT; i++)
        mask |= 1ULL << wanted[i].kernel;
    return mask;
}

void sw_registers_of_perf(struct sw_registers *registers, const uint64_t values[SW_PERF_REGISTER_COUNT])
{
    *registers = (struct sw_registers){.known = (1U << SW_REG_COUNT) - 1};
    for (int i = 0; i < SW_PERF_REGISTER_COUNT; i++)
        *(wanted[i].dwarf == PC ? &registers->pc : &registers->value[wanted[i].dwarf]) = values[i];
}
