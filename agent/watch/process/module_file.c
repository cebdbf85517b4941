#include "agent/watch/process/module_file.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "agent/core/base/text.h"
#include "agent/core/state/agent.h"
#include "agent/watch/inspect/host.h"

#define DELETED " (deleted)"

static bool read_whole(void *to, uintptr_t from, size_t size)
{
    return sw_read_memory(to, from, size) == size;
}

static void find_build_id(uintptr_t notes, size_t size, size_t alignment, struct sw_module_head *head)
{
    ElfW(Nhdr) note;
    for (size_t at = 0; at + sizeof note <= size && read_whole(&note, notes + at, sizeof note);) {
        size_t value_at = (at + sizeof note + note.n_namesz + alignment - 1) & -alignment;
        char name[sizeof ELF_NOTE_GNU];
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof name &&
            note.n_descsz <= sizeof head->build_id &&
            read_whole(name, notes + at + sizeof note, sizeof name) &&
            memcmp(name, ELF_NOTE_GNU, sizeof name) == 0 &&
            read_whole(head->build_id, notes + value_at, note.n_descsz))
            head->build_id_size = note.n_descsz;
        at = (value_at + note.n_descsz + alignment - 1) & -alignment;
    }
}

static void read_build_id(bool is_program, struct sw_module_head *head)
{
    ElfW(Ehdr) elf;
    uintptr_t segments = getauxval(AT_PHDR);
    size_t count = is_program ? getauxval(AT_PHNUM) : 0;
    if (read_whole(&elf, head->start, sizeof elf) && memcmp(elf.e_ident, ELFMAG, SELFMAG) == 0) {
        segments = head->start + elf.e_phoff;
        count = elf.e_phnum;
    }
    ElfW(Phdr) segment;
    for (size_t i = 0; i < count && read_whole(&segment, segments + i * sizeof segment, sizeof segment); i++)
        if (segment.p_type == PT_NOTE)
            find_build_id(head->bias + segment.p_vaddr, segment.p_filesz, segment.p_align == 8 ? 8 : 4, head);
}

static bool strip_deleted(char *path)
{
    size_t length = strlen(path), suffix = strlen(DELETED);
    bool deleted = length > suffix && strcmp(path + length - suffix, DELETED) == 0;
    if (deleted)
        path[length - suffix] = '\0';
    return deleted;
}

struct search {
    uintptr_t address;
    char *path;
    bool found;
};

static bool look_in_line(char *text, void *context)
{
    struct search *search = context;
    const char *line = text;
    uintptr_t start = sw_take_number(&line, 16);
    line++;
    uintptr_t end = sw_take_number(&line, 16);
    const char *name = strchr(line, '/');
    if (search->address < start || search->address >= end || !name)
        return true;
    /* A newline is the one character that the kernel escapes here. */
    size_t length = 0;
    for (; *name && length + 1 < PATH_MAX; length++) {
        bool newline = strncmp(name, "\\012", 4) == 0;
        search->path[length] = (char)(newline ? '\n' : *name);
        name += newline ? 4 : 1;
    }
    search->path[length] = '\0';
    search->found = true;
    return false;
}

/* The kernel's name is absolute and follows links, and says whether the file has been replaced. */
static bool mapped_path(uintptr_t address, char path[PATH_MAX]) // NOLINT(readability-non-const-parameter)
{
    char maps[32], room[2 * PATH_MAX];
    struct search search = {address, path, false};
    sw_put_text(maps, sizeof maps, "task/%d/maps", sw_agent.watcher_tid);
    sw_read_lines(sw_proc_directory, maps, room, sizeof room, look_in_line, &search);
    return search.found;
}

void sw_executable_path(char path[PATH_MAX])
{
    sw_put_text(path, PATH_MAX, "task/%d/exe", sw_agent.watcher_tid);
    long length = SW_SYSCALL(readlinkat, sw_proc_directory, path, path, PATH_MAX - 1);
    path[length > 0 ? length : 0] = '\0';
    if (length <= 0)
        path[sw_read_memory(path, getauxval(AT_EXECFN), PATH_MAX - 1)] = '\0';
    strip_deleted(path);
}

bool sw_module_describe(uintptr_t link_map, struct sw_module_head *head, char path[PATH_MAX])
{
    struct link_map map;
    if (!read_whole(&map, link_map, sizeof map))
        return false;
    head->bias = map.l_addr;
    path[sw_read_memory(path, (uintptr_t)map.l_name, PATH_MAX - 1)] = '\0';
    bool is_program = !path[0];
    read_build_id(is_program, head);
    if (head->start == getauxval(AT_SYSINFO_EHDR))
        return sw_put_text(path, PATH_MAX, "[vdso]");

    /* The loader's name is the one users know, and is used when the file's build id matches. */
    bool loaders_will_do = path[0] == '/' && head->build_id_size && strncmp(path, "/proc/", 6) != 0;
    if (!loaders_will_do && !mapped_path(head->start, path) && is_program)
        sw_executable_path(path);
    struct stat file = {0};
    if (!strip_deleted(path) && SW_SYSCALL(newfstatat, AT_FDCWD, path, &file, 0) == 0) {
        head->file_size = (uint64_t)file.st_size;
        head->file_mtime_ns = sw_nanoseconds(file.st_mtim);
    }
    return true;
}
