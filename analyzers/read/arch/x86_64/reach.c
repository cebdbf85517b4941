/* Follows jumps within a function, to tell whether a loop can come round again. */
#include <stdlib.h>

#include "analyzers/base/map.h"
#include "analyzers/base/memory.h"
#include "analyzers/read/arch/instructions.h"
#include "analyzers/read/arch/x86_64/decoder.h"

#define MAX_INSTRUCTIONS 100000

#if SW_ZYDIS
bool sw_instructions_may_reach(const struct sw_instructions *code, uint64_t from, uint64_t to)
{
    struct sw_map visited = {0};
    SW_ARRAY(uint64_t) waiting = {0};
    *SW_PUSH(&waiting) = from;
    bool may = !code->bytes;
    for (size_t steps = 0; waiting.count && !may; steps++) {
        uint64_t address = waiting.items[--waiting.count];
        uint64_t offset = address - code->start;
        if ((*sw_map_at(&visited, address))++)
            continue;
        struct sw_decoded decoded;
        const ZydisDecodedInstruction *it = &decoded.instruction;
        may = steps > MAX_INSTRUCTIONS || offset >= code->size ||
              !sw_decode(code->bytes + offset, code->size - offset, &decoded) || to - address < it->length;
        if (may || it->meta.category == ZYDIS_CATEGORY_RET || it->mnemonic == ZYDIS_MNEMONIC_UD2)
            continue;
        if (it->meta.category != ZYDIS_CATEGORY_UNCOND_BR)
            *SW_PUSH(&waiting) = address + it->length;
        if (it->meta.category == ZYDIS_CATEGORY_UNCOND_BR || it->meta.category == ZYDIS_CATEGORY_COND_BR) {
            may = !it->raw.imm[0].is_relative;
            *SW_PUSH(&waiting) = address + it->length + it->raw.imm[0].value.u;
        }
    }
    free(waiting.items);
    sw_map_free(&visited);
    return may;
}
#else
bool sw_instructions_may_reach(const struct sw_instructions *code, uint64_t from, uint64_t to)
{
    (void)code, (void)from, (void)to;
    return true;
}
#endif
