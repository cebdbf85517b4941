#include "injector/launch/program.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "agent/arch/symbol_versions.h"
#include "analyzers/base/memory.h"
#include "analyzers/base/text.h"
#include "injector/say.h"

#define MAX_INTERPRETERS 4 /* the kernel's limit */

extern const Elf64_Ehdr __ehdr_start; /* the tool's own header, from the linker */

static const struct sw_obstacle
    is_static = {"is statically linked, so no library can be preloaded", "link it dynamically", true},
    is_32_bit = {"is a 32-bit program", "build it for 64 bits", false},
    is_foreign = {"is built for another processor", "build it for this machine", false},
    uses_musl = {"uses musl, and the agent needs glibc", "build it against glibc", false},
    uses_old_glibc = {"uses a glibc before " SW_MIN_GLIBC ", which the agent needs",
                      "run it on a newer system", false},
    is_setuid = {"is setuid, so the loader ignores LD_PRELOAD", "run selfwatch as the file's owner", false},
    is_setgid = {"is setgid, so the loader ignores LD_PRELOAD", "run selfwatch in the file's group", false},
    has_capabilities = {"has file capabilities, so the loader ignores LD_PRELOAD",
                        "run selfwatch as root, or watch a copy that has none", false};

static int runnable(const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return -errno;
    if (!S_ISREG(file.st_mode))
        return S_ISDIR(file.st_mode) ? -EISDIR : -EACCES;
    return faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) == 0 ? 0 : -errno;
}

/* Returns 0 or -errno. */
static int search(const char *name, char path[PATH_MAX])
{
    if (!*name || strchr(name, '/'))
        return snprintf(path, PATH_MAX, "%s", name) < PATH_MAX ? runnable(path) : -ENAMETOOLONG;
    const char *folder = getenv("PATH");
    int result = -ENOENT;
    for (folder = folder ? folder : "/bin:/usr/bin";; folder++) {
        int length = (int)strcspn(folder, ":");
        if (snprintf(path, PATH_MAX, "%.*s%s/%s", length, folder, length ? "" : ".", name) < PATH_MAX) {
            int found = runnable(path);
            if (!found)
                return 0;
            if (found == -EACCES && access(path, F_OK) == 0)
                result = -EACCES;
        }
        folder += length;
        if (!*folder)
            return result;
    }
}

bool sw_program_fail(const char *name, int number, struct sw_error *error)
{
    char path[PATH_MAX];
    if (abs(number) != ENOENT)
        return sw_fail_errno(error, number, "cannot run %s", name);
    sw_fail(error, "cannot run %s: %s", name,
            search(name, path) == 0 ? "the interpreter or loader that it names is missing" : "not found");
    if (error)
        error->number = ENOENT;
    return false;
}

int sw_program_failure_status(const struct sw_error *error)
{
    return error->number == ENOENT || error->number == ENOTDIR ? SW_EXIT_NOT_FOUND : SW_EXIT_CANNOT_RUN;
}

bool sw_program_find(const char *name, char path[PATH_MAX], struct sw_error *error)
{
    int result = search(name, path);
    return result == 0 || sw_program_fail(name, result, error);
}

/* Replaces `path` with the interpreter that its #! line names, looking through a plain `env NAME`. */
static bool follow_script(int file, char path[PATH_MAX])
{
    char line[256] = {0}, *rest = NULL;
    if (pread(file, line, sizeof line - 1, 0) < 2 || strncmp(line, "#!", 2) != 0)
        return false;
    line[strcspn(line, "\n")] = '\0';
    const char *interpreter = strtok_r(line + 2, " \t", &rest);
    if (!interpreter)
        return false;
    const char *argument = strtok_r(NULL, " \t", &rest);
    if (!argument || strcmp(basename(interpreter), "env") != 0 || search(argument, path) != 0)
        snprintf(path, PATH_MAX, "%s", interpreter);
    return true;
}

/* The loader itself has no interpreter, yet it preloads when it is run as a program. */
static bool has_soname(Elf *elf, const GElf_Phdr *dynamic)
{
    Elf_Data *data = elf_getdata_rawchunk(elf, (int64_t)dynamic->p_offset, dynamic->p_filesz, ELF_T_DYN);
    GElf_Dyn entry;
    for (int i = 0; data && gelf_getdyn(data, i, &entry); i++)
        if (entry.d_tag == DT_SONAME)
            return true;
    return false;
}

/* Whether the module has versions, and that one is not among them. */
static bool lacks_version(Elf *elf, const char *version)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        Elf_Data *data = header.sh_type == SHT_GNU_verdef ? elf_getdata(section, NULL) : NULL;
        GElf_Verdef entry;
        GElf_Verdaux first;
        for (unsigned at = 0, left = header.sh_info; data && left && gelf_getverdef(data, (int)at, &entry) &&
                                                     gelf_getverdaux(data, (int)(at + entry.vd_aux), &first);
             at += entry.vd_next, left--) {
            const char *name = elf_strptr(elf, header.sh_link, first.vda_name);
            if (name && strcmp(name, version) == 0)
                return false;
            if (!entry.vd_next)
                return true;
        }
    }
    return false;
}

/* glibc installs libc beside its loader. */
static bool is_old_glibc(const char *loader)
{
    SW_AUTO_FREE char *real = realpath(loader, NULL);
    if (!real)
        return false;
    SW_AUTO_FREE char *path = sw_format("%.*s/libc.so.6", (int)(strrchr(real, '/') - real), real);
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file < 0)
        return false;
    Elf *elf = elf_begin(file, ELF_C_READ, NULL);
    bool old = elf && lacks_version(elf, "GLIBC_" SW_MIN_GLIBC);
    elf_end(elf);
    close(file);
    return old;
}

static const struct sw_obstacle *linking_obstacle(Elf *elf, int file)
{
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header))
        return NULL;
    if (header.e_ident[EI_CLASS] == ELFCLASS32)
        return &is_32_bit;
    if (header.e_machine != __ehdr_start.e_machine)
        return &is_foreign;
    bool is_loader = false;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        char loader[256] = {0};
        if (segment.p_type == PT_INTERP &&
            pread(file, loader, sizeof loader - 1, (off_t)segment.p_offset) > 0)
            return strstr(loader, "ld-musl") ? &uses_musl : is_old_glibc(loader) ? &uses_old_glibc : NULL;
        is_loader |= segment.p_type == PT_DYNAMIC && has_soname(elf, &segment);
    }
    return is_loader ? NULL : &is_static;
}

static const struct sw_obstacle *privilege_obstacle(const char *path)
{
    struct stat file;
    struct statvfs mount;
    if (stat(path, &file) != 0 || statvfs(path, &mount) != 0 || (mount.f_flag & ST_NOSUID))
        return NULL;
    if (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
        return &has_capabilities;
    if (prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1)
        return NULL;
    if ((file.st_mode & S_ISUID) && file.st_uid != getuid())
        return &is_setuid;
    return (file.st_mode & S_ISGID) && (file.st_mode & S_IXGRP) && file.st_gid != getgid() ? &is_setgid
                                                                                           : NULL;
}

static bool needs_asan(Elf *elf, Elf_Scn *dynamic, size_t names)
{
    Elf_Data *data = elf_getdata(dynamic, NULL);
    GElf_Dyn entry;
    for (int i = 0; data && gelf_getdyn(data, i, &entry); i++) {
        const char *name = entry.d_tag == DT_NEEDED ? elf_strptr(elf, names, entry.d_un.d_val) : NULL;
        if (name && (strstr(name, "libasan.so") || strstr(name, "libclang_rt.asan")))
            return true;
    }
    return false;
}

static void note_sections(Elf *elf, struct sw_program *program)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        const char *name = elf_strptr(elf, names, header.sh_name);
        program->has_symbols |= header.sh_type == SHT_SYMTAB;
        program->has_lines |= name && strstr(name, "debug_line");
        program->loads_asan |= header.sh_type == SHT_DYNAMIC && needs_asan(elf, section, header.sh_link);
    }
    const void *id;
    ssize_t length = dwelf_elf_gnu_build_id(elf, &id);
    for (ssize_t i = 0; i < length && 2 * (size_t)length < sizeof program->build_id; i++)
        snprintf(program->build_id + 2 * i, 3, "%02x", ((const unsigned char *)id)[i]);
}

static void inspect_binary(int file, struct sw_program *program)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ, NULL);
    program->is_elf = elf && elf_kind(elf) == ELF_K_ELF;
    if (program->is_elf) {
        program->obstacle = linking_obstacle(elf, file);
        note_sections(elf, program);
    }
    elf_end(elf);
}

void sw_program_inspect(const char *path, struct sw_program *program)
{
    *program = (struct sw_program){0};
    snprintf(program->binary, sizeof program->binary, "%s", path);
    bool is_script = true;
    for (int depth = 0; is_script && depth <= MAX_INTERPRETERS; depth++) {
        int file = open(program->binary, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
        if (file < 0)
            break;
        is_script = follow_script(file, program->binary);
        if (!is_script)
            inspect_binary(file, program);
        close(file);
    }
    if (!program->obstacle)
        program->obstacle = privilege_obstacle(program->binary);
}
