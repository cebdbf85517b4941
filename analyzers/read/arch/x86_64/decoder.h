/* Decodes one instruction, alike with Zydis 3 and 4. Empty in a build without Zydis. Context: tool. */
#pragma once
#if SW_ZYDIS
#include <Zydis/Zydis.h>
#include <stdbool.h>
#include <string.h>

typedef struct ZydisDecodedOperandMem_ sw_memory_operand;

struct sw_decoded {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    size_t visible; /* how many operands the assembly text shows; they come first */
};

static inline bool sw_decode(const uint8_t *bytes, size_t size, struct sw_decoded *decoded)
{
    ZydisDecoder decoder;
#if SW_ZYDIS == 3
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_ADDRESS_WIDTH_64);
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeBuffer(&decoder, bytes, size, &decoded->instruction)))
        return false;
    memcpy(decoded->operands, decoded->instruction.operands, sizeof decoded->operands);
#else
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!ZYAN_SUCCESS(
            ZydisDecoderDecodeFull(&decoder, bytes, size, &decoded->instruction, decoded->operands)))
        return false;
#endif
    decoded->visible = 0;
    for (size_t i = 0; i < decoded->instruction.operand_count; i++)
        decoded->visible += decoded->operands[i].visibility != ZYDIS_OPERAND_VISIBILITY_HIDDEN;
    return true;
}
#endif
