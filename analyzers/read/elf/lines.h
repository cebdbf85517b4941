/* Source lines and inlined calls, from a module's DWARF. Context: tool. */
#pragma once
#include "analyzers/read/elf/file.h"

#define SW_MAX_INLINED 64

struct sw_lines;

struct sw_source_place {
    char *inlined_function;   /* for the caller to free; NULL in the last place, the enclosing function's */
    const char *path;         /* NULL if unknown */
    const char *build_folder; /* where the compiler ran; NULL if unknown */
    unsigned line;
};

/* Returns NULL if the module has no usable DWARF. Holds no descriptor afterwards. */
struct sw_lines *sw_lines_open(const sw_debug_dirs *dirs, const struct sw_module *module);
void sw_lines_close(struct sw_lines *lines);

/* Fills `places`, innermost first, and returns how many: at least one. `lines` may be NULL. */
size_t sw_lines_find(struct sw_lines *lines, uint64_t address,
                     struct sw_source_place places[SW_MAX_INLINED + 1]);
