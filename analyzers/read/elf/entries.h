/* Where a module's functions begin, by name. Context: tool. */
#pragma once
#include "analyzers/read/elf/file.h"

struct sw_entry {
    char *symbol, *name; /* as stored but for the version; and as people write it */
    uint64_t address;
    bool is_local;
    bool is_indirect; /* an ifunc: the address is that of the code which chooses */
};

struct sw_entries {
    SW_ARRAY(struct sw_entry) list; /* aliases and repeats included */
    struct sw_module module;
    struct sw_elf_file main, debug;
    bool is_stripped;
};

/* Reads the file and its debug file. One that cannot be read has no entries. */
void sw_entries_read(struct sw_entries *entries, const char *path);
void sw_entries_free(struct sw_entries *entries);

/* Whether the DWARF tells of an inlined function of this name, whatever its scope. */
bool sw_entries_inlined(const struct sw_entries *entries, const char *name);
