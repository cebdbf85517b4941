#include "injector/launch/allocator.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gelf.h>
#include <gnu/lib-names.h>
#include <link.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/settings/settings.h"
#include "analyzers/base/text.h"
#include "injector/launch/agent_path.h"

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

/* Our own loader lists what the program would load, preloads included, and runs none of it. */
static FILE *list_libraries(const char *binary, pid_t *lister)
{
    Dl_info loader;
    char path[PATH_MAX], list[] = "--list";
    int ends[2];
    if (!dladdr((void *)_r_debug.r_ldbase, &loader) || !realpath(binary, path) || pipe2(ends, O_CLOEXEC) != 0)
        return NULL;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    char *words[] = {(char *)loader.dli_fname, list, path, NULL};
    int error = posix_spawn(lister, words[0], &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (!error)
        return fdopen(ends[0], "r");
    close(ends[0]);
    return NULL;
}

/* A line is "\tNAME => PATH (0xADDRESS)" or "\tPATH (0xADDRESS)". */
static const char *listed_path(char *line)
{
    char *address = strrchr(line, '('), *arrow = strstr(line, " => ");
    if (address && address > line)
        address[-1] = '\0';
    return arrow ? arrow + strlen(" => ") : line + strspn(line, "\t");
}

static char *library_obstacle(const char *binary)
{
    pid_t lister;
    FILE *list = list_libraries(binary, &lister);
    if (!list)
        return NULL; /* the agent looks again, from inside */
    char *line = NULL, *reason = NULL;
    for (size_t room = 0; getline(&line, &room, list) > 0;) {
        const char *path = listed_path(line), *name = basename(path);
        if (!reason && strcmp(name, LIBC_SO) != 0 && strcmp(name, LD_SO) != 0 &&
            strcmp(name, SW_AGENT_NAME) != 0 && defines_malloc(path))
            reason = sw_format("it brings its own allocator: %s defines malloc", path);
    }
    free(line);
    fclose(list);
    waitpid(lister, NULL, 0);
    return reason;
}

char *sw_mimalloc_obstacle(const struct sw_program *program)
{
    if (program->obstacle)
        return sw_format("%s %s", program->binary, program->obstacle->reason);
    if (defines_malloc(program->binary))
        return sw_format("it brings its own allocator: %s defines malloc", program->binary);
    char *reason = library_obstacle(program->binary);
    if (!reason && !dlopen(SW_MIMALLOC_LIBRARY, RTLD_NOW | RTLD_LOCAL))
        return sw_format("%s; install libmimalloc2.0", dlerror());
    return reason;
}
