/* Reads the loaded modules' tables of symbols. dlsym would do, but it calls the program's allocator when it
 * fails, and before glibc 2.34 also when it succeeds; before 2.36 it prefers a symbol's oldest version. */
#pragma once
#include <link.h>

#include "agent/core/base/base.h"

enum sw_symbol_version { SW_DEFAULT_VERSION, SW_OLDEST_VERSION };

/* Context: signal. For use before a sanitizer's strcmp is ready. */
bool sw_same_name(const char *one, const char *other);

/* Context: hook. The module that holds the agent's code, or NULL. Takes the loader's lock. */
struct link_map *sw_own_link_map(void);

/* Context: signal. The value of an entry of the dynamic section, and the table that one points to; or 0. */
uintptr_t sw_dynamic_value(const struct link_map *module, Elf64_Sxword tag);
void *sw_dynamic_table(const struct link_map *module, Elf64_Sxword tag);

/* Context: signal. The module's definition of that name, or NULL. */
Elf64_Sym *sw_exported_symbol(const struct link_map *module, const char *name,
                              enum sw_symbol_version version);

/* Context: hook. The address of the first definition in the modules after `module`, or NULL. */
void *sw_next_definition(const struct link_map *module, const char *name, enum sw_symbol_version version);
