/* What a module's machine code does with the pointer that a call returned. Context: tool. */
#pragma once
#include "analyzers/read/elf/file.h"

struct sw_code {
    struct sw_symbols *symbols;
    const struct sw_recording *recording;
    uint32_t module;
    struct sw_elf_file file;
    const uint8_t *text; /* NULL if the file that ran cannot be read */
    uint64_t start, size;
};

struct sw_code sw_code_open(struct sw_symbols *symbols, const struct sw_recording *recording,
                            const struct sw_location *in);
void sw_code_close(struct sw_code *code);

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

/* `at` is a frame of a stack, so it lies in a call. It may be inlined. */
struct sw_pointer_use sw_code_follow_result(const struct sw_code *code, const struct sw_location *at);

/* Whether more than one function of the module calls this one directly. */
bool sw_code_has_several_callers(const struct sw_code *code, const struct sw_location *at);

/* False only if no path leads from the instruction at `from` to the one that holds `to` without a return. */
bool sw_code_may_reach(const struct sw_code *code, uint64_t from, uint64_t to);
