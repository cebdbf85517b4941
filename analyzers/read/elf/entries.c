#include "analyzers/read/elf/entries.h"

#include <elfutils/libdw.h>
#include <elfutils/libdwelf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "analyzers/base/clock.h"
#include "analyzers/read/elf/demangle.h"

#define OLD_VERSION 0x8000

/* Nothing calls a cold part, and only programs linked long ago call an old version. */
static bool is_called(const char *name, Elf_Data *versions, int index)
{
    GElf_Versym version = 0;
    const char *at = strchr(name, '@');
    if (versions && gelf_getversym(versions, index, &version) && (version & OLD_VERSION))
        return false;
    return *name && !strstr(name, ".cold") && (!at || at[1] == '@');
}

static bool add_table(struct sw_entries *entries, Elf *elf, const char *table, Elf_Data *versions)
{
    GElf_Shdr header;
    Elf_Scn *section = sw_elf_section(elf, table, &header);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        int type = GELF_ST_TYPE(symbol.st_info);
        const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
        if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbol.st_shndx == SHN_UNDEF || !name ||
            !is_called(name, versions, i))
            continue;
        *SW_PUSH(&entries->list) = (struct sw_entry){.symbol = sw_copy(name, strcspn(name, "@")),
                                                     .name = sw_plain_name(name),
                                                     .address = symbol.st_value,
                                                     .is_local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL,
                                                     .is_indirect = type == STT_GNU_IFUNC};
    }
    return data != NULL;
}

static bool open_files(struct sw_entries *entries)
{
    static const sw_debug_dirs no_dirs;
    struct sw_module_head *head = &entries->module.head;
    struct stat file;
    if (stat(entries->module.path, &file) != 0)
        return false;
    head->file_size = (uint64_t)file.st_size;
    head->file_mtime_ns = sw_timespec_ns(file.st_mtim);
    if (sw_elf_open_module(&no_dirs, &entries->module, &entries->main) != SW_MODULE_STRIPPED)
        return false;
    const void *id = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(entries->main.elf, &id);
    if (size > 0) {
        head->build_id_size = (uint32_t)MIN((size_t)size, sizeof head->build_id);
        memcpy(head->build_id, id, head->build_id_size);
    }
    sw_elf_open_debug(&no_dirs, &entries->module, &entries->main, &entries->debug);
    return true;
}

void sw_entries_read(struct sw_entries *entries, const char *path)
{
    *entries = (struct sw_entries){.module.path = sw_copy_text(path)};
    entries->module.name = basename(entries->module.path);
    elf_version(EV_CURRENT);
    if (!open_files(entries))
        return;
    Elf *elf = entries->main.elf;
    GElf_Shdr header;
    add_table(entries, elf, ".dynsym", elf_getdata(sw_elf_section(elf, ".gnu.version", &header), NULL));
    entries->is_stripped =
        !add_table(entries, elf, ".symtab", NULL) && !add_table(entries, entries->debug.elf, ".symtab", NULL);
}

void sw_entries_free(struct sw_entries *entries)
{
    SW_EACH(entry, &entries->list) {
        free(entry->symbol);
        free(entry->name);
    }
    free(entries->list.items);
    free(entries->module.path);
    sw_elf_close(&entries->main);
    sw_elf_close(&entries->debug);
}

static int stop_if_inlined(Dwarf_Die *function, void *wanted)
{
    const char *name = dwarf_diename(function);
    return name && strcmp(name, wanted) == 0 && dwarf_func_inline(function) ? DWARF_CB_ABORT : DWARF_CB_OK;
}

bool sw_entries_inlined(const struct sw_entries *entries, const char *name)
{
    Elf *elf = sw_elf_has_dwarf(&entries->main) ? entries->main.elf : entries->debug.elf;
    Dwarf *dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    const char *scope = strrchr(name, ':');
    char *bare = sw_copy_text(scope ? scope + 1 : name);
    bool found = false;
    Dwarf_Die root;
    for (Dwarf_CU *unit = NULL;
         dwarf && !found && !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL);)
        found = dwarf_getfuncs(&root, stop_if_inlined, bare, 0) > 0;
    free(bare);
    dwarf_end(dwarf);
    return found;
}
