#include "agent/core/stacks/walk.h"

#include "agent/abi/records.h"

/* Return addresses are few and used again and again; interrupted instructions are many. Each sort has its own
 * part of the cache, so that the second cannot push out the first. */
#define CALL_BITS 13
#define LEAF_BITS 12
#define WAYS 4U

static struct entry {
    _Atomic uint64_t address; /* 0 while the rule is being written */
    struct sw_unwind_rule rule;
} __attribute__((aligned(32))) cache[(1U << CALL_BITS) + (1U << LEAF_BITS)];

_Atomic uint32_t sw_unloads, sw_unloads_running;
_Atomic uint64_t sw_last_unload_ns;
static _Atomic uint32_t unloads_forgotten;

SW_INLINE struct entry *set_of(uint64_t address, bool in_call)
{
    uint64_t hash = address * 0x9e3779b97f4a7c15ULL;
    size_t index = in_call ? hash >> (64 - CALL_BITS) : (1U << CALL_BITS) + (hash >> (64 - LEAF_BITS));
    return &cache[index & ~(size_t)(WAYS - 1)];
}

SW_INLINE bool find_rule(const struct sw_registers *at, struct sw_unwind_rule *rule)
{
    struct entry *entry = set_of(at->pc, at->in_call);
    for (unsigned way = 0; way < WAYS; way++, entry++)
        if (atomic_load_explicit(&entry->address, memory_order_acquire) == at->pc) {
            *rule = entry->rule;
            atomic_thread_fence(memory_order_acquire);
            return at->pc && atomic_load_explicit(&entry->address, memory_order_relaxed) == at->pc;
        }
    return false;
}

void sw_unwind_rules_add(const struct sw_registers *at, const struct sw_unwind_rule *rule)
{
    static unsigned next_victim;
    struct entry *set = set_of(at->pc, at->in_call), *entry = &set[next_victim++ % WAYS];
    for (unsigned way = 0; way < WAYS; way++)
        if (!set[way].address || set[way].address == at->pc) {
            entry = &set[way];
            break;
        }
    atomic_store(&entry->address, 0);
    entry->rule = *rule;
    atomic_store_explicit(&entry->address, at->pc, memory_order_release);
}

bool sw_unwind_rules_stale(void)
{
    return atomic_load(&sw_unloads_running) || atomic_load(&sw_unloads) != atomic_load(&unloads_forgotten);
}

void sw_unwind_rules_forget_unloaded(void)
{
    uint32_t unloads = atomic_load(&sw_unloads);
    if (unloads == atomic_load(&unloads_forgotten))
        return;
    for (struct entry *entry = cache; entry < cache + SW_COUNT_OF(cache); entry++)
        if (entry->address && !(entry->rule.flags & SW_UNWIND_PERMANENT))
            atomic_store(&entry->address, 0);
    atomic_store(&unloads_forgotten, unloads);
}

SW_INLINE bool load(const struct sw_stack_window *window, uint64_t address, uint64_t *value)
{
    typedef uint64_t __attribute__((aligned(1), may_alias)) any_word;
    uint64_t offset = address - window->address;
    if (offset >= window->size || window->size - offset < sizeof *value)
        return false;
    *value = *(const any_word *)(window->bytes + offset);
    return true;
}

SW_INLINE bool load_saved(const struct sw_walk *walk, uint64_t cfa, unsigned base, int offset,
                          uint64_t *value)
{
    if (base == SW_BASE_CFA)
        return load(&walk->window, cfa + (uint64_t)offset, value);
    return (walk->registers->known >> base & 1) &&
           load(&walk->window, walk->registers->value[base] + (uint64_t)offset, value);
}

SW_INLINE uint32_t restore(const struct sw_walk *walk, uint64_t cfa, unsigned which, unsigned base,
                           int offset, uint64_t *value)
{
    if (base != SW_BASE_UNCHANGED)
        return (uint32_t)load_saved(walk, cfa, base, offset, value) << which;
    *value = walk->registers->value[which];
    return walk->registers->known & 1U << which;
}

SW_INLINE enum sw_walk_outcome record(struct sw_walk *walk, const struct sw_unwind_rule *rule,
                                      enum sw_walk_outcome outcome)
{
    if (rule->flags & SW_UNWIND_HIDDEN)
        return outcome;
    if (walk->stack_pointers)
        walk->stack_pointers[walk->count] = walk->registers->value[SW_REG_SP];
    walk->frames[walk->count++] = rule->frame;
    return outcome;
}

/* A step that lacks memory or a register leaves the walk as it was, to be resumed. */
SW_INLINE enum sw_walk_outcome step(struct sw_walk *walk, const struct sw_unwind_rule *rule)
{
    struct sw_registers *registers = walk->registers;
    if (SW_UNLIKELY(walk->count == SW_STACK_MAX_FRAMES))
        return SW_WALK_CUT;
    if (SW_UNLIKELY(rule->flags & (SW_UNWIND_OUTERMOST | SW_UNWIND_DEAD_END)))
        return record(walk, rule, rule->flags & SW_UNWIND_OUTERMOST ? SW_WALK_WHOLE : SW_WALK_CUT);
    if (SW_UNLIKELY(!(registers->known >> rule->cfa_base & 1)))
        return SW_WALK_NEEDS_REGISTER;

    uint64_t cfa = registers->value[rule->cfa_base] + (uint64_t)rule->cfa_offset, pc, bp = 0, bx = 0;
    if (SW_UNLIKELY(rule->flags & SW_UNWIND_LOADS_CFA)) {
        if (!load(&walk->window, cfa, &cfa))
            return SW_WALK_NEEDS_MEMORY;
        cfa += (uint64_t)rule->cfa_addend;
    }
    bool interrupted = rule->flags & SW_UNWIND_SIGNAL;
    if (SW_UNLIKELY(cfa <= registers->value[SW_REG_SP] && !interrupted))
        return record(walk, rule, SW_WALK_CUT);
    if (SW_UNLIKELY(!load_saved(walk, cfa, rule->pc_base, rule->pc_offset, &pc)))
        return rule->flags & SW_UNWIND_GUESSED ? record(walk, rule, SW_WALK_CUT) : SW_WALK_NEEDS_MEMORY;
    uint32_t known = restore(walk, cfa, SW_REG_BP, rule->bp_base, rule->bp_offset, &bp) |
                     restore(walk, cfa, SW_REG_BX, rule->bx_base, rule->bx_offset, &bx);
    record(walk, rule, SW_WALK_NEEDS_RULE);
    registers->pc = pc;
    registers->value[SW_REG_SP] = cfa;
    registers->value[SW_REG_BP] = bp;
    registers->value[SW_REG_BX] = bx;
    registers->known = known | 1U << SW_REG_SP;
    registers->in_call = !interrupted;
    return SW_WALK_NEEDS_RULE;
}

enum sw_walk_outcome sw_walk_step(struct sw_walk *walk, const struct sw_unwind_rule *rule)
{
    return step(walk, rule);
}

SW_INLINE bool find_trusted_rule(const struct sw_walk *walk, struct sw_unwind_rule *rule)
{
    return find_rule(walk->registers, rule) &&
           (!walk->distrust_unloadable || rule->flags & SW_UNWIND_PERMANENT);
}

enum sw_walk_outcome sw_walk(struct sw_walk *walk)
{
    enum sw_walk_outcome outcome = SW_WALK_NEEDS_RULE;
    struct sw_unwind_rule rule;
    while (outcome == SW_WALK_NEEDS_RULE && find_trusted_rule(walk, &rule))
        outcome = step(walk, &rule);
    return outcome;
}

SW_INLINE void note(struct sw_walk_basis *basis, uint64_t address, uint64_t value)
{
    if (basis->count < SW_MAX_BASIS_WORDS && address % sizeof value == 0)
        basis->words[basis->count++] = (struct sw_stack_word){(const uint64_t *)address, value};
    else
        basis->incomplete = true;
}

/* Where the value of a register came from, if not from a word of the stack. */
enum { FROM_CALLER, FROM_ELSEWHERE };

SW_INLINE uint64_t origin_after(uint64_t origin, unsigned base, int offset, uint64_t cfa)
{
    if (base == SW_BASE_UNCHANGED)
        return origin;
    return base == SW_BASE_CFA ? cfa + (uint64_t)offset : FROM_ELSEWHERE;
}

/* Most functions save BP and BX as mere data, so they count only where a rule uses them. */
SW_INLINE void note_base(struct sw_walk_basis *basis, const struct sw_registers *registers, unsigned base,
                         uint64_t origin)
{
    if (base == SW_REG_BP && origin == FROM_CALLER)
        basis->uses_frame_pointer = true;
    else if ((base == SW_REG_BP || base == SW_REG_BX) && origin > FROM_ELSEWHERE &&
             registers->known >> base & 1)
        note(basis, origin, registers->value[base]);
    else if (base != SW_REG_SP)
        basis->incomplete = true;
}

enum sw_walk_outcome sw_walk_noting(struct sw_walk *walk, struct sw_walk_basis *basis)
{
    const struct sw_registers *registers = walk->registers;
    uint64_t bp_origin = FROM_CALLER, bx_origin = FROM_ELSEWHERE;
    struct sw_unwind_rule rule;
    while (find_trusted_rule(walk, &rule)) {
        if (rule.flags & (SW_UNWIND_OUTERMOST | SW_UNWIND_DEAD_END))
            return step(walk, &rule);
        if (rule.flags & (SW_UNWIND_LOADS_CFA | SW_UNWIND_SIGNAL | SW_UNWIND_GUESSED) ||
            rule.pc_base != SW_BASE_CFA)
            basis->incomplete = true;
        note_base(basis, registers, rule.cfa_base, rule.cfa_base == SW_REG_BP ? bp_origin : bx_origin);
        enum sw_walk_outcome outcome = step(walk, &rule);
        if (outcome != SW_WALK_NEEDS_RULE)
            return outcome;
        uint64_t cfa = registers->value[SW_REG_SP];
        note(basis, cfa + (uint64_t)rule.pc_offset, registers->pc);
        bp_origin = origin_after(bp_origin, rule.bp_base, rule.bp_offset, cfa);
        bx_origin = origin_after(bx_origin, rule.bx_base, rule.bx_offset, cfa);
    }
    return SW_WALK_NEEDS_RULE;
}
