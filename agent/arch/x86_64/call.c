#include "agent/arch/call.h"

#include <string.h>

bool sw_code_ends_in_call(const uint8_t code[SW_MAX_CALL_SIZE], uintptr_t address, uintptr_t *target)
{
    if (code[2] == 0xe8) {
        int32_t distance;
        memcpy(&distance, code + 3, sizeof distance);
        *target = address + (uintptr_t)distance;
        return true;
    }
    /* ff /2, with each length that its operand can have */
    for (size_t length = 2; length <= SW_MAX_CALL_SIZE; length++) {
        const uint8_t *call = code + SW_MAX_CALL_SIZE - length;
        unsigned mode = call[1] >> 6, operand = call[1] & 7;
        size_t index_size = mode != 3 && operand == 4;
        bool absolute = mode == 0 && (operand == 5 || (index_size && length > 2 && (call[2] & 7) == 5));
        size_t displacement_size = mode == 2 || absolute ? 4 : mode == 1;
        if (call[0] == 0xff && (call[1] >> 3 & 7) == 2 && length == 2 + index_size + displacement_size)
            return true;
    }
    return false;
}

uintptr_t sw_return_address_slot(const struct sw_caller *caller)
{
    return caller->sp - sizeof caller->pc;
}

void sw_registers_undo_call(struct sw_registers *registers, uintptr_t top)
{
    registers->pc = top;
    registers->value[SW_REG_SP] += sizeof top;
    registers->in_call = 1;
}
