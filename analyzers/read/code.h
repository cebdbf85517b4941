/* Questions about the machine code of a recorded module. Context: tool. */
#pragma once
#include "analyzers/read/arch/instructions.h"
#include "analyzers/read/elf/file.h"
#include "analyzers/read/symbols.h"

struct sw_code {
    struct sw_symbols *symbols;
    const struct sw_recording *recording;
    uint32_t module;
    struct sw_elf_file file;
    struct sw_instructions text; /* empty if the file that ran cannot be read */
};

struct sw_code sw_code_open(struct sw_symbols *symbols, const struct sw_recording *recording,
                            const struct sw_location *in);
void sw_code_close(struct sw_code *code);

/* `at` is a frame of a stack, so it lies in a call. It may be inlined. */
struct sw_pointer_use sw_code_follow_result(const struct sw_code *code, const struct sw_location *at);

/* Whether more than one function of the module calls this one directly. */
bool sw_code_has_several_callers(const struct sw_code *code, const struct sw_location *at);

/* False only if no path leads from the instruction at `from` to the one that holds `to` without a return. */
bool sw_code_may_reach(const struct sw_code *code, uint64_t from, uint64_t to);
