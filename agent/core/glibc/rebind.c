#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>

#include "agent/arch/linking.h"
#include "agent/core/base/base.h"
#include "agent/core/glibc/assumptions.h"
#include "agent/core/glibc/rebind.h"

static uintptr_t dynamic_value(const struct link_map *module, Elf64_Sxword tag)
{
    for (const Elf64_Dyn *entry = module->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The loader relocates the dynamic section's addresses only where that section is writable. */
static void *dynamic_table(const struct link_map *module, Elf64_Sxword tag)
{
    uintptr_t address = dynamic_value(module, tag);
    return (void *)(address && address < module->l_addr ? address + module->l_addr : address);
}

static Elf64_Sym *function_named(const struct link_map *module, const char *name)
{
    const uint32_t *table = dynamic_table(module, DT_GNU_HASH);
    Elf64_Sym *symbols = dynamic_table(module, DT_SYMTAB);
    const char *names = dynamic_table(module, DT_STRTAB);
    if (!table || !table[0] || !symbols || !names)
        return NULL;
    uint32_t hash = 5381, bucket_count = table[0], first_hashed = table[1], filter_words = table[2];
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (uint8_t)*letter;
    const uint32_t *buckets = table + 4 + (size_t)2 * filter_words, *chains = buckets + bucket_count;
    for (uint32_t at = buckets[hash % bucket_count]; at && at >= first_hashed; at++) {
        if (ELF64_ST_TYPE(symbols[at].st_info) == STT_FUNC && symbols[at].st_shndx != SHN_UNDEF &&
            strcmp(names + symbols[at].st_name, name) == 0)
            return &symbols[at];
        if (chains[at - first_hashed] & 1)
            break;
    }
    return NULL;
}

/* The page's protection as the loader left it; PROT_NONE if that is not known. */
static int protection_of(const struct link_map *module, uintptr_t address)
{
    struct dl_find_object found;
    if (_dl_find_object(module->l_ld, &found) != 0 || memcmp(found.dlfo_map_start, ELFMAG, SELFMAG) != 0)
        return PROT_NONE;
    const Elf64_Ehdr *file = found.dlfo_map_start;
    if (file->e_phoff + file->e_phnum * sizeof(Elf64_Phdr) > SW_PAGE_SIZE)
        return PROT_NONE;
    const Elf64_Phdr *segment = (const Elf64_Phdr *)((uintptr_t)file + file->e_phoff);
    int protection = PROT_NONE;
    for (unsigned i = 0; i < file->e_phnum; i++, segment++) {
        uintptr_t start = module->l_addr + segment->p_vaddr, end = start + segment->p_memsz;
        if (segment->p_type == PT_GNU_RELRO && address >= (start & -SW_PAGE_SIZE) &&
            address < (end & -SW_PAGE_SIZE))
            return PROT_READ;
        if (segment->p_type == PT_LOAD && address >= start && address < end)
            protection = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                         (segment->p_flags & PF_X ? PROT_EXEC : 0);
    }
    return protection;
}

static bool overwrite(const struct link_map *module, uintptr_t address, uintptr_t value)
{
    int protection = protection_of(module, address);
    uintptr_t page = address & -SW_PAGE_SIZE;
    bool guarded = !(protection & PROT_WRITE);
    if (protection == PROT_NONE ||
        (guarded && SW_SYSCALL(mprotect, page, SW_PAGE_SIZE, protection | PROT_WRITE) < 0))
        return false;
    __atomic_store_n((uintptr_t *)address, value, __ATOMIC_RELEASE);
    if (guarded)
        SW_SYSCALL(mprotect, page, SW_PAGE_SIZE, protection);
    return true;
}

static void rebind_slots(const struct link_map *module, Elf64_Sxword table, Elf64_Sxword size,
                         const struct sw_binding *bindings, size_t count)
{
    const Elf64_Rela *relocation = dynamic_table(module, table);
    const Elf64_Sym *symbols = dynamic_table(module, DT_SYMTAB);
    const char *names = dynamic_table(module, DT_STRTAB);
    for (size_t left = dynamic_value(module, size) / sizeof *relocation; relocation && left;
         left--, relocation++) {
        uint32_t type = ELF64_R_TYPE(relocation->r_info);
        uintptr_t slot = module->l_addr + relocation->r_offset;
        if (!SW_RELOCATES_TO_SYMBOL(type) || slot % sizeof(void *))
            continue;
        for (const struct sw_binding *binding = bindings; binding < bindings + count; binding++)
            if (binding->real && *(void **)slot == binding->real &&
                strcmp(names + symbols[ELF64_R_SYM(relocation->r_info)].st_name, binding->name) == 0)
                overwrite(module, slot, (uintptr_t)binding->hook);
    }
}

void sw_rebind(void *member, struct sw_binding *bindings, size_t count)
{
    struct dl_find_object found;
    if (_dl_find_object(member, &found) != 0)
        return;
    const struct link_map *library = found.dlfo_link_map, *module = library;
    bool any = false;
    for (struct sw_binding *binding = bindings; binding < bindings + count; binding++) {
        Elf64_Sym *symbol = function_named(library, binding->name);
        if (!symbol || !sw_assumption_needed(SW_GLIBC_REBINDING))
            continue;
        binding->real = (void *)(library->l_addr + symbol->st_value);
        /* From now on the loader finds the hook under the library's own symbol. */
        if (overwrite(library, (uintptr_t)&symbol->st_value, (uintptr_t)binding->hook - library->l_addr))
            any = true;
        else
            binding->real = NULL;
    }
    while (module->l_prev)
        module = module->l_prev;
    for (; any && module; module = module->l_next) {
        rebind_slots(module, DT_RELA, DT_RELASZ, bindings, count);
        rebind_slots(module, DT_JMPREL, DT_PLTRELSZ, bindings, count);
    }
}

void *sw_function_beside(void *member, const char *name)
{
    struct dl_find_object found;
    if (!member || _dl_find_object(member, &found) != 0)
        return NULL;
    const Elf64_Sym *symbol = function_named(found.dlfo_link_map, name);
    return symbol ? (void *)(found.dlfo_link_map->l_addr + symbol->st_value) : NULL;
}

bool sw_rebind_entry(void **entry, void *function)
{
    struct dl_find_object found;
    return _dl_find_object(entry, &found) == 0 &&
           overwrite(found.dlfo_link_map, (uintptr_t)entry, (uintptr_t)function);
}
