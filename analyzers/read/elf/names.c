#include "analyzers/read/elf/names.h"

#include <stdlib.h>
#include <string.h>

const char *sw_names_keep_strings(struct sw_names *names, Elf *elf, size_t section, size_t *size)
{
    Elf_Data *data = elf_getdata(elf_getscn(elf, section), NULL);
    if (!data || !data->d_buf)
        return NULL;
    char *strings = sw_copy(data->d_buf, data->d_size);
    *SW_PUSH(&names->string_tables) = strings;
    *size = data->d_size;
    return strings;
}

static sw_ranges *table_for(struct sw_names *names, const GElf_Sym *symbol)
{
    if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS)
        return NULL;
    switch (GELF_ST_TYPE(symbol->st_info)) {
    case STT_FUNC:
    case STT_GNU_IFUNC:
        return symbol->st_size ? &names->functions : &names->labels;
    case STT_NOTYPE: /* assembly that gave a size but no type */
        return symbol->st_size ? &names->functions : NULL;
    case STT_OBJECT:
        return symbol->st_size ? &names->variables : NULL;
    default:
        return NULL;
    }
}

static bool add_table(struct sw_names *names, Elf *elf, Elf_Scn *section, const GElf_Shdr *header)
{
    size_t strings_size = 0;
    const char *strings = sw_names_keep_strings(names, elf, header->sh_link, &strings_size);
    Elf_Data *data = strings ? elf_getdata(section, NULL) : NULL;
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        sw_ranges *table = table_for(names, &symbol);
        if (!table || symbol.st_name >= strings_size || !strings[symbol.st_name])
            continue;
        uint64_t end = symbol.st_value + (symbol.st_size ? symbol.st_size : 1);
        sw_ranges_add(table, symbol.st_value, end, names->symbols.count);
        *SW_PUSH(&names->symbols) =
            (struct sw_elf_symbol){.name = strings + symbol.st_name,
                                   .start = symbol.st_value,
                                   .is_local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL};
    }
    return data != NULL;
}

static bool add_table_of_type(struct sw_names *names, Elf *elf, uint32_t type)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == type)
            return add_table(names, elf, section, &header);
    return false;
}

bool sw_names_add_symbols(struct sw_names *names, Elf *elf)
{
    bool is_full = add_table_of_type(names, elf, SHT_SYMTAB);
    add_table_of_type(names, elf, SHT_DYNSYM);
    sw_ranges_sort(&names->functions);
    sw_ranges_sort(&names->variables);
    sw_ranges_sort(&names->labels);
    return is_full;
}

void sw_names_free(struct sw_names *names)
{
    SW_EACH(strings, &names->string_tables)
        free(*strings);
    free(names->string_tables.items);
    free(names->symbols.items);
    free(names->functions.items);
    free(names->variables.items);
    free(names->labels.items);
    free(names->unwind_entries.items);
}

/* Lower is more public: exported, then fewer leading underscores, then shorter ("free", not "cfree"). */
static uint64_t obscurity(const struct sw_elf_symbol *symbol)
{
    uint64_t underscores = strspn(symbol->name, "_");
    return (uint64_t)symbol->is_local << 63 | underscores << 32 | strcspn(symbol->name, "@");
}

static bool is_more_public(const struct sw_elf_symbol *a, const struct sw_elf_symbol *b)
{
    return obscurity(a) != obscurity(b) ? obscurity(a) < obscurity(b) : strcmp(a->name, b->name) < 0;
}

static const struct sw_elf_symbol *best_in(const struct sw_names *names, const sw_ranges *table,
                                           uint64_t address)
{
    const struct sw_elf_symbol *best = NULL;
    for (const struct sw_range *range = NULL; (range = sw_ranges_find(table, address, range));) {
        const struct sw_elf_symbol *symbol = &names->symbols.items[range->value];
        if (best && symbol->start != best->start)
            break;
        if (!best || is_more_public(symbol, best))
            best = symbol;
    }
    return best;
}

uint64_t sw_names_function_start(const struct sw_names *names, uint64_t address)
{
    const struct sw_range *entry = sw_ranges_find(&names->unwind_entries, address, NULL);
    return entry ? entry->start : address;
}

const struct sw_elf_symbol *sw_names_function(const struct sw_names *names, uint64_t address)
{
    const struct sw_elf_symbol *symbol = best_in(names, &names->functions, address);
    /* A symbol with no size reaches as far as an unwind entry that begins with it. */
    return symbol ? symbol : best_in(names, &names->labels, sw_names_function_start(names, address));
}

const struct sw_elf_symbol *sw_names_variable(const struct sw_names *names, uint64_t address)
{
    return best_in(names, &names->variables, address);
}
