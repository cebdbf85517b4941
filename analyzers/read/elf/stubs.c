/* Names PLT stubs. Linkers order them differently, so each is named by the GOT slot that it jumps through. */
#include <stdlib.h>
#include <string.h>

#include "analyzers/base/map.h"
#include "analyzers/read/arch/plt.h"
#include "analyzers/read/elf/file.h"
#include "analyzers/read/elf/names.h"

struct imports {
    Elf_Data *symbols;
    const char *strings;
    size_t strings_size;
    struct sw_map name_by_slot;
};

static const char *target_of(const struct sw_names *names, const struct imports *imports,
                             const GElf_Rela *relocation)
{
    enum sw_slot_relocation type = sw_plt_relocation(GELF_R_TYPE(relocation->r_info));
    if (type == SW_RELOCATION_IFUNC) {
        const struct sw_elf_symbol *resolver = sw_names_function(names, (uint64_t)relocation->r_addend);
        return resolver ? resolver->name : NULL;
    }
    GElf_Sym symbol;
    if (type != SW_RELOCATION_SYMBOL ||
        !gelf_getsym(imports->symbols, (int)GELF_R_SYM(relocation->r_info), &symbol))
        return NULL;
    return symbol.st_name && symbol.st_name < imports->strings_size ? imports->strings + symbol.st_name
                                                                    : NULL;
}

static void read_relocations(const struct sw_names *names, struct imports *imports, Elf *elf,
                             const char *section)
{
    GElf_Shdr header;
    GElf_Rela relocation;
    Elf_Data *data = elf_getdata(sw_elf_section(elf, section, &header), NULL);
    for (int i = 0; data && gelf_getrela(data, i, &relocation); i++) {
        const char *target = target_of(names, imports, &relocation);
        if (target)
            *sw_map_at(&imports->name_by_slot, relocation.r_offset) = (uintptr_t)target;
    }
}

static const char *stub_target(const struct imports *imports, const struct sw_instructions *stub)
{
    for (uint64_t offset = 0; offset < stub->size; offset++) {
        uint64_t slot = sw_plt_slot_at(stub, offset);
        uint64_t name = slot ? sw_map_get(&imports->name_by_slot, slot) : 0;
        if (name)
            return (const char *)name;
    }
    return NULL;
}

static void read_stubs(struct sw_names *names, const struct imports *imports, Elf *elf, const char *section)
{
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(sw_elf_section(elf, section, &header), NULL);
    if (!data || !data->d_buf)
        return;
    size_t size = sw_plt_stub_size(header.sh_entsize);
    for (size_t at = 0; at + size <= data->d_size; at += size) {
        uint64_t start = header.sh_addr + at;
        const char *target =
            stub_target(imports, &(struct sw_instructions){(const uint8_t *)data->d_buf + at, start, size});
        if (!target)
            continue;
        sw_ranges_add(&names->functions, start, start + size, names->symbols.count);
        *SW_PUSH(&names->symbols) = (struct sw_elf_symbol){.name = target, .start = start, .is_stub = true};
    }
}

void sw_names_add_stubs(struct sw_names *names, Elf *elf)
{
    GElf_Ehdr file_header;
    GElf_Shdr header;
    struct imports imports = {.symbols = elf_getdata(sw_elf_section(elf, ".dynsym", &header), NULL)};
    if (!imports.symbols || !gelf_getehdr(elf, &file_header) || !sw_plt_knows_machine(file_header.e_machine))
        return;
    imports.strings = sw_names_keep_strings(names, elf, header.sh_link, &imports.strings_size);
    read_relocations(names, &imports, elf, ".rela.plt");
    read_relocations(names, &imports, elf, ".rela.dyn");
    read_stubs(names, &imports, elf, ".plt");
    read_stubs(names, &imports, elf, ".plt.sec");
    read_stubs(names, &imports, elf, ".plt.got");
    sw_map_free(&imports.name_by_slot);
    sw_ranges_sort(&names->functions);
}
