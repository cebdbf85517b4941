#include "injector/launch/allocator.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gelf.h>
#include <gnu/lib-names.h>
#include <string.h>
#include <unistd.h>

#include "agent/settings/settings.h"
#include "analyzers/base/text.h"
#include "injector/launch/agent_path.h"
#include "injector/launch/libraries.h"

static bool table_defines_malloc(Elf *elf, Elf_Scn *table, size_t names)
{
    Elf_Data *data = elf_getdata(table, NULL);
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        const char *name = symbol.st_shndx == SHN_UNDEF ? NULL : elf_strptr(elf, names, symbol.st_name);
        if (name && strcmp(name, "malloc") == 0)
            return true;
    }
    return false;
}

static bool defines_malloc(const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file < 0)
        return false;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ, NULL);
    bool found = false;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);)
        found |= header.sh_type == SHT_DYNSYM && table_defines_malloc(elf, section, header.sh_link);
    elf_end(elf);
    close(file);
    return found;
}

static bool is_system_or_agent(const char *path)
{
    const char *name = basename(path);
    return strcmp(name, LIBC_SO) == 0 || strcmp(name, LD_SO) == 0 || strcmp(name, SW_AGENT_NAME) == 0;
}

static bool lacks_malloc(const char *path, struct sw_error *error)
{
    return !defines_malloc(path) || sw_fail(error, "it brings its own allocator: %s defines malloc", path);
}

/* If the libraries cannot be listed, the agent checks again from inside the program. */
static bool libraries_lack_malloc(const char *binary, struct sw_error *error)
{
    sw_paths files = sw_program_files(binary);
    bool lack = true;
    for (size_t i = 1; lack && i < files.count; i++)
        lack = is_system_or_agent(files.items[i]) || lacks_malloc(files.items[i], error);
    sw_paths_free(&files);
    return lack;
}

bool sw_mimalloc_loads(const char **file, struct sw_error *error)
{
    static const char *const files[] = {SW_MIMALLOC_LIBRARIES};
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        if (dlopen(files[i], RTLD_NOW | RTLD_LOCAL)) {
            *file = files[i];
            return true;
        }
        if (i == 0) {
            *file = files[i];
            sw_fail(error, "%s", dlerror());
        } else {
            sw_fail(error, "%s; %s", error->text, dlerror());
        }
    }
    return false;
}

bool sw_mimalloc_is_usable(const struct sw_program *program, struct sw_error *error)
{
    if (program->obstacle)
        return sw_fail(error, "%s %s", program->binary, program->obstacle->reason);
    if (!lacks_malloc(program->binary, error) || !libraries_lack_malloc(program->binary, error))
        return false;
    const char *file;
    return sw_mimalloc_loads(&file, error) || sw_fail(error, "%s; " SW_MIMALLOC_REMEDY, error->text);
}
