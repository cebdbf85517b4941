/* What a module's symbol tables and unwind table say of its addresses. Context: tool.
 * Everything is copied in, so the files can be closed. All zeros is an empty table. */
#pragma once
#include <gelf.h>
#include <stdbool.h>

#include "analyzers/read/elf/ranges.h"

struct sw_elf_symbol {
    const char *name; /* as stored */
    uint64_t start;
    bool is_local;
    bool is_stub; /* the PLT entry that leads to `name` */
};

struct sw_names {
    SW_ARRAY(struct sw_elf_symbol) symbols;
    SW_ARRAY(char *) string_tables;
    sw_ranges functions, variables; /* values are indexes of symbols */
    sw_ranges labels;               /* likewise: the first byte of each function that has no size */
    sw_ranges unwind_entries;
};

/* Adds .symtab and .dynsym, and returns whether there was a .symtab. */
bool sw_names_add_symbols(struct sw_names *names, Elf *elf);
/* Adds the PLT stubs, after every symbol table. */
void sw_names_add_stubs(struct sw_names *names, Elf *elf);
void sw_names_add_unwind_entries(struct sw_names *names, Elf *elf);
void sw_names_free(struct sw_names *names);

/* Copies a string table in, with a NUL after it. Returns NULL if there is no such section. */
const char *sw_names_keep_strings(struct sw_names *names, Elf *elf, size_t section, size_t *size);

/* The symbol that covers an address, the most public of its aliases; or NULL. */
const struct sw_elf_symbol *sw_names_function(const struct sw_names *names, uint64_t address);
const struct sw_elf_symbol *sw_names_variable(const struct sw_names *names, uint64_t address);
/* Where the unwind entry that covers an address begins, or else the address. */
uint64_t sw_names_function_start(const struct sw_names *names, uint64_t address);
