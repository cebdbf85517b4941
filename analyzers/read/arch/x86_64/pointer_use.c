/* Follows a pointer through registers and stack slots. It is evidence, not proof: each instruction is visited
 * once, with what the first path to reach it held. */
#include <stdlib.h>
#include <string.h>

#include "analyzers/base/map.h"
#include "analyzers/base/memory.h"
#include "analyzers/read/arch/instructions.h"
#include "analyzers/read/arch/x86_64/decoder.h"

#define MAX_INSTRUCTIONS 400
#define MAX_FUNCTION_BYTES 65536
#define MAX_SLOTS 16
#define DIRECT_CALL 0xe8
#define DIRECT_CALL_SIZE 5

const bool sw_instructions_are_decoded = SW_ZYDIS;

#if SW_ZYDIS
/* In the order in which they prevail when combined. A HOLDER points to where the block was stored. */
enum value { OTHER, GLOBAL, HOLDER, BLOCK };

struct path {
    uint64_t address;
    uint8_t registers[ZYDIS_REGISTER_MAX_VALUE + 1];
    struct slot {
        ZydisRegister base;
        int64_t offset;
        enum value value;
    } slots[MAX_SLOTS];
    size_t slot_count;
    bool just_tested;    /* the last instruction compared the block with zero */
    bool stored_at_head; /* as in *pointer = block */
    bool stored_in_field, stored_in_variable;
};

struct walk {
    const struct sw_instructions *code;
    const struct sw_call_instruction *at;
    struct sw_pointer_use use;
    struct sw_map visited;
    SW_ARRAY(struct path) waiting;
};

struct step {
    struct sw_decoded decoded;
    uint64_t address;
};

static bool decode(const struct sw_instructions *code, uint64_t address, struct step *step)
{
    uint64_t offset = address - code->start;
    step->address = address;
    return code->bytes && offset < code->size &&
           sw_decode(code->bytes + offset, code->size - offset, &step->decoded);
}

static ZydisRegister whole(ZydisRegister part)
{
    return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);
}

static const char *function_at(const struct walk *walk, uint64_t address)
{
    return walk->at->function_at(walk->at->context, address);
}

/* 0 unless it is a direct call or jump. */
static uint64_t target_of(const struct step *step)
{
    ZyanU64 target = 0;
    if (step->decoded.operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        ZydisCalcAbsoluteAddress(&step->decoded.instruction, step->decoded.operands, step->address, &target);
    return target;
}

/* NULL if the operand is not on the stack, or there are too many slots. */
static struct slot *slot_of(struct path *path, const sw_memory_operand *memory)
{
    bool framed = memory->base == ZYDIS_REGISTER_RBP && memory->disp.value < 0 &&
                  path->registers[ZYDIS_REGISTER_RBP] == OTHER;
    if (memory->base != ZYDIS_REGISTER_RSP && !framed)
        return NULL;
    for (size_t i = 0; i < path->slot_count; i++)
        if (path->slots[i].base == memory->base && path->slots[i].offset == memory->disp.value)
            return &path->slots[i];
    struct slot *slot = &path->slots[path->slot_count < MAX_SLOTS ? path->slot_count++ : MAX_SLOTS - 1];
    *slot = (struct slot){memory->base, memory->disp.value, OTHER};
    return slot;
}

static enum value pointer_in(const struct path *path, const sw_memory_operand *memory)
{
    if (memory->base == ZYDIS_REGISTER_RIP || memory->base == ZYDIS_REGISTER_NONE ||
        memory->segment == ZYDIS_REGISTER_FS)
        return GLOBAL;
    enum value base = path->registers[whole(memory->base)];
    enum value index = path->registers[whole(memory->index)];
    return base > index ? base : index;
}

static enum value value_of(struct path *path, const ZydisDecodedOperand *operand)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
        return path->registers[whole(operand->reg.value)];
    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
        return OTHER;
    if (operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
        return pointer_in(path, &operand->mem);
    const struct slot *slot = slot_of(path, &operand->mem);
    if (slot)
        return slot->value;
    return pointer_in(path, &operand->mem) == GLOBAL ? GLOBAL : OTHER;
}

static enum value value_read(struct path *path, const struct step *step)
{
    const ZydisDecodedOperand *operands = step->decoded.operands;
    if (step->decoded.instruction.mnemonic == ZYDIS_MNEMONIC_XOR && operands[0].type == operands[1].type &&
        operands[0].reg.value == operands[1].reg.value)
        return OTHER;
    enum value strongest = OTHER;
    for (size_t i = 0; i < step->decoded.visible; i++) {
        bool reads = operands[i].actions != ZYDIS_OPERAND_ACTION_WRITE;
        enum value value = reads ? value_of(path, &operands[i]) : OTHER;
        strongest = value > strongest ? value : strongest;
    }
    return strongest;
}

static void store(struct walk *walk, struct path *path, const sw_memory_operand *memory, enum value value)
{
    struct slot *slot = slot_of(path, memory);
    enum value pointer = pointer_in(path, memory);
    if (slot) {
        slot->value = value;
    } else if (pointer == BLOCK) {
        walk->use.writes++;
    } else if (value != BLOCK) {
        return;
    } else if (pointer == GLOBAL) {
        *(memory->base == ZYDIS_REGISTER_RIP ? &path->stored_in_variable : &walk->use.kept) = true;
    } else {
        bool plain = memory->disp.value == 0 && memory->index == ZYDIS_REGISTER_NONE;
        *(plain ? &path->stored_at_head : &path->stored_in_field) = true;
        path->registers[whole(memory->base)] = HOLDER;
    }
}

static void leave(struct walk *walk, const struct path *path, enum value result)
{
    struct sw_pointer_use *use = &walk->use;
    use->returned |= result == BLOCK || result == HOLDER;
    /* A variable that only remembers the latest block keeps nothing, unless the blocks are linked. */
    use->kept |= path->stored_in_variable && (result != BLOCK || use->writes);
    if (result == HOLDER)
        return;
    use->kept |= path->stored_in_field || (path->stored_at_head && use->writes);
    use->handed_on |= path->stored_at_head;
}

static bool begins_with_any(const char *name, const char *const *prefixes)
{
    name += strspn(name, "_");
    for (; *prefixes; prefixes++)
        if (strncmp(name, *prefixes, strlen(*prefixes)) == 0)
            return true;
    return false;
}

/* Returns whether the callee comes back. */
static bool call(struct walk *walk, struct path *path, uint64_t target)
{
    static const char *const endings[] = {
        "abort@", "exit@", "stack_chk_fail", "assert_fail", "cxa_throw", "Unwind_Resume", NULL};
    static const char *const fillers[] = {"memset", "memcpy", "memmove", "strcpy", "strncpy", "strcat", NULL};
    static const char *const readers[] = {"strlen", "snprintf", "vsnprintf", "sprintf", "malloc_usable_size",
                                          "free@",  NULL};
    static const ZydisRegister arguments[] = {ZYDIS_REGISTER_RDI, ZYDIS_REGISTER_RSI, ZYDIS_REGISTER_RDX,
                                              ZYDIS_REGISTER_RCX, ZYDIS_REGISTER_R8,  ZYDIS_REGISTER_R9};
    const char *name = target ? function_at(walk, target) : "";
    if (begins_with_any(name, endings))
        return false;
    bool fills = begins_with_any(name, fillers);
    path->registers[ZYDIS_REGISTER_RAX] = fills ? path->registers[ZYDIS_REGISTER_RDI] : OTHER;
    for (size_t i = 0; i < SW_COUNT_OF(arguments); i++) {
        walk->use.handed_on |=
            path->registers[arguments[i]] == BLOCK && !fills && !begins_with_any(name, readers);
        path->registers[arguments[i]] = OTHER;
    }
    return true;
}

static void move_data(struct walk *walk, struct path *path, const struct step *step, enum value value)
{
    const ZydisDecodedOperand *first = step->decoded.operands;
    if (!step->decoded.visible || !(first->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
        return;
    if (first->type == ZYDIS_OPERAND_TYPE_MEMORY)
        store(walk, path, &first->mem, value);
    else if (first->type == ZYDIS_OPERAND_TYPE_REGISTER)
        path->registers[whole(first->reg.value)] = (uint8_t)(first->size >= 64 ? value : OTHER);
}

/* Only the side on which the allocation succeeded is of interest. */
static void branch(struct walk *walk, struct path *path, const struct step *step, bool tested)
{
    if (tested && step->decoded.instruction.mnemonic == ZYDIS_MNEMONIC_JNZ) {
        path->address = target_of(step);
    } else if (!tested || step->decoded.instruction.mnemonic != ZYDIS_MNEMONIC_JZ) {
        struct path *other = SW_PUSH(&walk->waiting);
        *other = *path;
        other->address = target_of(step);
    }
}

static bool touches_block(const struct path *path, const struct step *step)
{
    for (size_t i = 0; i < step->decoded.visible; i++)
        if (step->decoded.operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
            pointer_in(path, &step->decoded.operands[i].mem) == BLOCK)
            return true;
    return false;
}

/* Returns whether the path goes on. */
static bool take_step(struct walk *walk, struct path *path, const struct step *step)
{
    ZydisMnemonic mnemonic = step->decoded.instruction.mnemonic;
    if (mnemonic == ZYDIS_MNEMONIC_NOP)
        return true;
    enum value value = value_read(path, step);
    bool tested = path->just_tested;
    bool uses = value == BLOCK || touches_block(path, step);
    path->just_tested = value == BLOCK && (mnemonic == ZYDIS_MNEMONIC_TEST || mnemonic == ZYDIS_MNEMONIC_CMP);
    walk->use.used |= uses;
    /* An inlined function has returned the block once its caller's code uses it. */
    if (mnemonic == ZYDIS_MNEMONIC_RET ||
        (uses && walk->at->inlined && step->decoded.operands->type == ZYDIS_OPERAND_TYPE_MEMORY &&
         !walk->at->is_in_caller(walk->at->context, step->address))) {
        leave(walk, path, uses ? BLOCK : path->registers[ZYDIS_REGISTER_RAX]);
        return false;
    }
    if (mnemonic == ZYDIS_MNEMONIC_CALL)
        return call(walk, path, target_of(step));
    if (mnemonic == ZYDIS_MNEMONIC_JMP) {
        path->address = target_of(step);
        if (function_at(walk, path->address) == function_at(walk, step->address))
            return true;
        if (call(walk, path, path->address))
            leave(walk, path, path->registers[ZYDIS_REGISTER_RAX]);
        return false;
    }
    if (step->decoded.instruction.meta.category == ZYDIS_CATEGORY_COND_BR)
        branch(walk, path, step, tested);
    else
        move_data(walk, path, step, value);
    return mnemonic != ZYDIS_MNEMONIC_UD2 && mnemonic != ZYDIS_MNEMONIC_INT3;
}

/* Reads from the start of the function, and returns whether the frame is indeed at the end of a call. */
static bool read_up_to_call(struct walk *walk)
{
    const struct sw_call_instruction *at = walk->at;
    bool first_is_constant = false;
    bool second_varies = false;
    struct step step;
    for (uint64_t address = at->function_start;
         at->address - address < MAX_FUNCTION_BYTES && decode(walk->code, address, &step);) {
        address += step.decoded.instruction.length;
        if (step.decoded.instruction.mnemonic == ZYDIS_MNEMONIC_CALL) {
            walk->use.fixed_size = first_is_constant && !second_varies;
            if (address == at->address + 1)
                return true;
            first_is_constant = second_varies = false;
        } else if (step.decoded.visible == 2 && step.decoded.operands->type == ZYDIS_OPERAND_TYPE_REGISTER &&
                   step.decoded.operands->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) {
            bool constant = step.decoded.instruction.mnemonic == ZYDIS_MNEMONIC_MOV &&
                            step.decoded.operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
            if (whole(step.decoded.operands->reg.value) == ZYDIS_REGISTER_RDI)
                first_is_constant = constant;
            else if (whole(step.decoded.operands->reg.value) == ZYDIS_REGISTER_RSI)
                second_varies = !constant;
        }
    }
    return false;
}

struct sw_pointer_use sw_instructions_follow_result(const struct sw_instructions *code,
                                                    const struct sw_call_instruction *at)
{
    struct walk walk = {.code = code, .at = at};
    if (!read_up_to_call(&walk))
        return (struct sw_pointer_use){0};
    *SW_PUSH(&walk.waiting) =
        (struct path){.address = at->address + 1, .registers[ZYDIS_REGISTER_RAX] = BLOCK};
    while (walk.waiting.count) {
        struct path path = walk.waiting.items[--walk.waiting.count];
        struct step step;
        while (walk.use.instructions < MAX_INSTRUCTIONS && !(*sw_map_at(&walk.visited, path.address))++ &&
               decode(code, path.address, &step)) {
            walk.use.instructions++;
            path.address += step.decoded.instruction.length;
            if (!take_step(&walk, &path, &step))
                break;
        }
    }
    free(walk.waiting.items);
    sw_map_free(&walk.visited);
    return walk.use;
}
#else
struct sw_pointer_use sw_instructions_follow_result(const struct sw_instructions *code,
                                                    const struct sw_call_instruction *at)
{
    (void)code, (void)at;
    return (struct sw_pointer_use){0};
}
#endif

bool sw_instructions_find_call(const struct sw_instructions *code, uint64_t target, uint64_t *address)
{
    for (uint64_t offset = *address - code->start; code->bytes && offset + DIRECT_CALL_SIZE <= code->size;
         offset++) {
        int32_t distance;
        memcpy(&distance, code->bytes + offset + 1, sizeof distance);
        *address = code->start + offset;
        if (code->bytes[offset] == DIRECT_CALL &&
            *address + DIRECT_CALL_SIZE + (uint64_t)(int64_t)distance == target)
            return true;
    }
    return false;
}
