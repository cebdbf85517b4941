/* What the tool reads from machine code. Each processor's folder implements these functions. Context: tool.
 */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* False in a build without a decoder, where each function answers as if the code could not be read. */
extern const bool sw_instructions_are_decoded;

struct sw_instructions {
    const uint8_t *bytes; /* NULL if the code cannot be read */
    uint64_t start, size;
};

/* On any path from the call to the end of the function. All false if the code cannot be read. */
struct sw_pointer_use {
    bool used;       /* it is read at all */
    bool returned;   /* itself, or in an object that is returned */
    bool kept;       /* stored where it outlasts the call */
    bool handed_on;  /* to a function that may keep it, or stored in what may be an output parameter */
    bool fixed_size; /* the call's first arguments are constants */
    unsigned writes; /* into the block */
    unsigned instructions;
};

struct sw_call_instruction {
    uint64_t address; /* of the call's last byte */
    uint64_t function_start;
    bool inlined; /* the calling function was inlined */
    /* The function that holds an address. Equal names are equal pointers. */
    const char *(*function_at)(const void *context, uint64_t address);
    /* Whether an address is in the calling function. */
    bool (*is_in_caller)(const void *context, uint64_t address);
    const void *context;
};

struct sw_pointer_use sw_instructions_follow_result(const struct sw_instructions *code,
                                                    const struct sw_call_instruction *at);

/* Moves `*address` forward to a direct call of `target`, if there is one at or after it. */
bool sw_instructions_find_call(const struct sw_instructions *code, uint64_t target, uint64_t *address);

/* False only if no path leads from the instruction at `from` to the one that holds `to` without a return. */
bool sw_instructions_may_reach(const struct sw_instructions *code, uint64_t from, uint64_t to);
