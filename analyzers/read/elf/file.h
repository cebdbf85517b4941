/* Finds the files that describe a module, and proves that they do. Context: tool.
 * Files are read, never mapped, so that one being overwritten cannot raise SIGBUS. */
#pragma once
#include <gelf.h>
#include <stdbool.h>

#include "analyzers/read/elf/builds.h"
#include "analyzers/read/elf/module.h"

struct sw_elf_file {
    Elf *elf; /* NULL if there is none */
    int fd;
    char *path;
    void *image; /* the bytes of a file that exists only in memory */
};

typedef struct {
    char **items;
    size_t count, capacity;
    struct sw_builds *builds; /* NULL to go by paths alone */
} sw_debug_dirs;

/* Keeps the module's file in `dirs` for later, when its process or its path may be gone. A file that its path
 * still reaches is kept only on the root's mount, or that of a folder which the caller has open anyway. */
void sw_elf_hold_module(const sw_debug_dirs *dirs, const struct sw_module *module, int open_folder);

/* Returns SW_MODULE_STRIPPED if it opened the file that ran, or a copy of it; else why it could not. */
enum sw_module_state sw_elf_open_module(const sw_debug_dirs *dirs, const struct sw_module *module,
                                        struct sw_elf_file *file);

/* Opens the module's separate debug file. `main` is what sw_elf_open_module gave, even if it failed. */
bool sw_elf_open_debug(const sw_debug_dirs *dirs, const struct sw_module *module,
                       const struct sw_elf_file *main, struct sw_elf_file *file);

/* Opens the file of DWARF that dwz made `owner` share with others. */
bool sw_elf_open_shared_debug(const sw_debug_dirs *dirs, const struct sw_elf_file *owner, const char *name,
                              const void *build_id, size_t build_id_size, struct sw_elf_file *file);

/* Opens the symbol table that some distributions keep compressed in .gnu_debugdata (MiniDebugInfo). */
bool sw_elf_open_embedded(const struct sw_elf_file *main, struct sw_elf_file *file);

/* Gives up the descriptor; only what has been read so far stays readable. */
void sw_elf_detach(struct sw_elf_file *file);
void sw_elf_close(struct sw_elf_file *file);

/* The section of this name, if it has contents; else NULL. */
Elf_Scn *sw_elf_section(Elf *elf, const char *name, GElf_Shdr *header);
bool sw_elf_has_dwarf(const struct sw_elf_file *file);
