/* Walks a stack by replaying, for each address, the unwind rule that the watcher once got from libunwind.
 * Any thread may read the cache of rules, without locks; only the watcher writes it. */
#pragma once
#include "agent/core/base/base.h"

/* A value saved at (base + offset), where base is a register or one of these. */
enum { SW_BASE_CFA = SW_REG_COUNT, SW_BASE_UNCHANGED, SW_BASE_LOST };

enum {
    SW_UNWIND_LOADS_CFA = 1, /* CFA = *(base + offset) + cfa_addend */
    SW_UNWIND_OUTERMOST = 2,
    SW_UNWIND_SIGNAL = 4,     /* the caller was interrupted, perhaps on another stack */
    SW_UNWIND_HIDDEN = 8,     /* the agent's own code */
    SW_UNWIND_GUESSED = 16,   /* no table covers it, so it is taken to keep a frame pointer */
    SW_UNWIND_PERMANENT = 32, /* its module cannot be unloaded */
    SW_UNWIND_DEAD_END = 64,
};

struct sw_unwind_rule {
    uint64_t frame; /* as it is recorded */
    int32_t cfa_offset;
    int16_t pc_offset, bp_offset, bx_offset;
    uint8_t cfa_base, pc_base, bp_base, bx_base;
    int8_t cfa_addend;
    uint8_t flags;
};

/* The bytes of [address, address + size), which are at `bytes`: the stack itself, or a copy of it. */
struct sw_stack_window {
    uintptr_t address;
    size_t size;
    const char *bytes;
};

enum sw_walk_outcome {
    SW_WALK_WHOLE,
    SW_WALK_CUT,
    SW_WALK_NEEDS_RULE,     /* for the address at which the registers stand */
    SW_WALK_NEEDS_MEMORY,   /* beyond the window */
    SW_WALK_NEEDS_REGISTER, /* that the walk did not begin with */
};

struct sw_walk {
    struct sw_registers *registers;
    struct sw_stack_window window;
    uint64_t *frames;
    uintptr_t *stack_pointers; /* of each frame; may be NULL */
    uint32_t count;            /* up to SW_STACK_MAX_FRAMES */
    bool distrust_unloadable;  /* the cache may describe a module that has gone */
};

#define SW_MAX_BASIS_WORDS 1024U

/* What a walk from a call depended on besides its first address and stack pointer. */
struct sw_walk_basis {
    struct sw_stack_word {
        const uint64_t *at;
        uint64_t value;
    } * words; /* room for SW_MAX_BASIS_WORDS */
    uint32_t count;
    bool uses_frame_pointer; /* the one that the walk began with */
    bool incomplete;         /* the walk met an unusual rule */
};

/* sw_unloads rises before and after each dlclose. */
extern _Atomic uint32_t sw_unloads, sw_unloads_running;
extern _Atomic uint64_t sw_last_unload_ns; /* when the latest one ended */

/* Context: signal. Goes on from the registers for as long as the cache has rules. */
enum sw_walk_outcome sw_walk(struct sw_walk *walk);

/* Context: signal. sw_walk for a stack that is read in place, adding to `basis`. */
enum sw_walk_outcome sw_walk_noting(struct sw_walk *walk, struct sw_walk_basis *basis);

/* Context: signal. One step by this rule. SW_WALK_NEEDS_RULE means that the walk moved to the caller. */
enum sw_walk_outcome sw_walk_step(struct sw_walk *walk, const struct sw_unwind_rule *rule);

/* Context: signal. Whether a module may have been unloaded since sw_unwind_rules_forget_unloaded last ran. */
bool sw_unwind_rules_stale(void);

/* Context: watcher. */
void sw_unwind_rules_add(const struct sw_registers *at, const struct sw_unwind_rule *rule);
void sw_unwind_rules_forget_unloaded(void);
