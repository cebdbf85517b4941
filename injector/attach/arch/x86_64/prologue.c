#include "injector/attach/prologue.h"
#include "agent/watch/inspect/host.h"
#include "agent/watch/inspect/unwind_probe.h"
#include "agent/watch/inspect/unwinder.h"
#include "analyzers/read/arch/x86_64/decoder.h"

#define PROLOGUE_SIZE 256

#if SW_ZYDIS
static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister name)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == name;
}

/* How far the stack pointer is below the frame pointer at the function's first branch; negative if unknown.
 */
static long frame_size(uintptr_t function)
{
    uint8_t code[PROLOGUE_SIZE];
    size_t length = sw_read_memory(code, function, sizeof code);
    struct sw_decoded decoded;
    const ZydisDecodedInstruction *instruction = &decoded.instruction;
    const ZydisDecodedOperand *operands = decoded.operands;
    long size = -1;
    for (size_t at = 0; sw_decode(code + at, length - at, &decoded) &&
                        instruction->meta.branch_type == ZYDIS_BRANCH_TYPE_NONE;
         at += instruction->length) {
        if (instruction->mnemonic == ZYDIS_MNEMONIC_MOV && is_register(&operands[0], ZYDIS_REGISTER_RBP) &&
            is_register(&operands[1], ZYDIS_REGISTER_RSP))
            size = 0;
        else if (size < 0 || !decoded.visible ||
                 (instruction->mnemonic != ZYDIS_MNEMONIC_PUSH &&
                  !is_register(&operands[0], ZYDIS_REGISTER_RSP)))
            continue;
        else if (instruction->mnemonic == ZYDIS_MNEMONIC_PUSH)
            size += (long)sizeof(uintptr_t);
        else if (instruction->mnemonic == ZYDIS_MNEMONIC_SUB &&
                 operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
            size += operands[1].imm.value.s;
        else if (instruction->mnemonic == ZYDIS_MNEMONIC_ADD &&
                 operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
            size -= operands[1].imm.value.s;
        else
            return -1;
    }
    return size;
}
#else
static long frame_size(uintptr_t function)
{
    (void)function;
    return -1;
}
#endif

bool sw_recover_frame_pointer(struct sw_registers *registers)
{
    uintptr_t function = sw_function_of(sw_module_frame(registers->pc - registers->in_call));
    long size = function ? frame_size(function) : -1;
    uintptr_t frame = registers->value[SW_REG_SP] + (uintptr_t)size, return_address, target;
    if (size < 0 ||
        sw_read_memory(&return_address, frame + sizeof frame, sizeof return_address) !=
            sizeof return_address ||
        !sw_follows_call(return_address, &target))
        return false;
    registers->value[SW_REG_BP] = frame;
    registers->known |= 1U << SW_REG_BP;
    return true;
}
