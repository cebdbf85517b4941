#include "agent/core/base/exports.h"

#include <dlfcn.h>

#define NOT_DEFAULT 0x8000U /* in a symbol's version */

struct search {
    const char *name, *names;
    enum sw_symbol_version wanted;
    Elf64_Sym *symbols, *found;
    const Elf64_Versym *versions;
    unsigned found_version;
};

struct link_map *sw_own_link_map(void)
{
    static const char member;
    Dl_info unused;
    void *map;
    return dladdr1(&member, &unused, &map, RTLD_DL_LINKMAP) ? map : NULL;
}

uintptr_t sw_dynamic_value(const struct link_map *module, Elf64_Sxword tag)
{
    for (const Elf64_Dyn *entry = module->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The loader relocates the dynamic section's addresses only where that section is writable. */
void *sw_dynamic_table(const struct link_map *module, Elf64_Sxword tag)
{
    uintptr_t address = sw_dynamic_value(module, tag);
    return (void *)(address && address < module->l_addr ? address + module->l_addr : address);
}

bool sw_same_name(const char *one, const char *other)
{
    for (; *one == *other; one++, other++)
        if (!*one)
            return true;
    return false;
}

/* A module numbers its versions from the oldest. */
static void consider(struct search *search, uint32_t index)
{
    Elf64_Sym *symbol = &search->symbols[index];
    if (symbol->st_shndx == SHN_UNDEF || ELF64_ST_BIND(symbol->st_info) == STB_LOCAL ||
        !sw_same_name(search->names + symbol->st_name, search->name))
        return;
    unsigned version = search->versions ? search->versions[index] : VER_NDX_GLOBAL;
    if (version & NOT_DEFAULT && search->wanted == SW_DEFAULT_VERSION)
        return;
    version &= ~NOT_DEFAULT;
    if (!search->found || version < search->found_version) {
        search->found = symbol;
        search->found_version = version;
    }
}

static void search_gnu_table(struct search *search, const uint32_t *table)
{
    uint32_t hash = 5381, bucket_count = table[0], first_hashed = table[1], filter_words = table[2];
    for (const char *letter = search->name; *letter; letter++)
        hash = hash * 33 + (uint8_t)*letter;
    const uint32_t *buckets = table + 4 + (size_t)2 * filter_words, *chains = buckets + bucket_count;
    for (uint32_t at = buckets[hash % bucket_count]; at && at >= first_hashed; at++) {
        uint32_t entry = chains[at - first_hashed];
        if ((entry | 1) == (hash | 1))
            consider(search, at);
        if (entry & 1)
            break;
    }
}

static void search_sysv_table(struct search *search, const uint32_t *table)
{
    uint32_t hash = 0, bucket_count = table[0];
    for (const char *letter = search->name; *letter; letter++) {
        hash = (hash << 4) + (uint8_t)*letter;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    const uint32_t *buckets = table + 2, *chains = buckets + bucket_count;
    for (uint32_t at = buckets[hash % bucket_count]; at; at = chains[at])
        consider(search, at);
}

Elf64_Sym *sw_exported_symbol(const struct link_map *module, const char *name, enum sw_symbol_version version)
{
    struct search search = {.name = name,
                            .wanted = version,
                            .names = sw_dynamic_table(module, DT_STRTAB),
                            .symbols = sw_dynamic_table(module, DT_SYMTAB),
                            .versions = sw_dynamic_table(module, DT_VERSYM)};
    const uint32_t *gnu = sw_dynamic_table(module, DT_GNU_HASH),
                   *table = gnu ? gnu : sw_dynamic_table(module, DT_HASH);
    if (table && table[0] && search.names && search.symbols)
        (gnu ? search_gnu_table : search_sysv_table)(&search, table);
    return search.found;
}

void *sw_next_definition(const struct link_map *module, const char *name, enum sw_symbol_version version)
{
    while (module && (module = module->l_next)) {
        const Elf64_Sym *symbol = sw_exported_symbol(module, name, version);
        if (!symbol)
            continue;
        void *address = (void *)(module->l_addr + symbol->st_value);
        return ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC ? ((void *(*)(void))address)() : address;
    }
    return NULL;
}
