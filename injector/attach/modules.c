#include "injector/attach/modules.h"

#include <elf.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "agent/core/base/text.h"
#include "agent/watch/inspect/host.h"
#include "analyzers/base/memory.h"
#include "injector/attach/recorder.h"
#include "injector/attach/target.h"

#define DELETED " (deleted)"

struct module {
    struct sw_loaded loaded;
    uint64_t inode;
    unsigned scan; /* the last scan that saw it */
};
static SW_ARRAY(struct module) modules; /* by id, less one */
static unsigned scan;

/* The latest mapping of a file's first page. The file is a module if an executable mapping of it follows. */
struct beginning {
    uintptr_t address;
    uint64_t inode;
};

static void read_build_id(const Elf64_Phdr *segment, struct sw_module_head *head)
{
    char notes[1024];
    size_t size =
        sw_read_memory(notes, head->bias + segment->p_vaddr, SW_MIN(segment->p_filesz, sizeof notes));
    size_t padding = segment->p_align == 8 ? 7 : 3;
    Elf64_Nhdr note;
    for (size_t at = 0; at + sizeof note <= size;) {
        memcpy(&note, notes + at, sizeof note);
        size_t value = (at + sizeof note + note.n_namesz + padding) & ~padding;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
            note.n_descsz <= sizeof head->build_id && value + note.n_descsz <= size &&
            memcmp(notes + at + sizeof note, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0) {
            memcpy(head->build_id, notes + value, note.n_descsz);
            head->build_id_size = note.n_descsz;
        }
        at = (value + note.n_descsz + padding) & ~padding;
    }
}

static bool read_segments(struct sw_module_head *head, uintptr_t *unwind_index)
{
    Elf64_Ehdr elf;
    Elf64_Phdr segments[64];
    if (sw_read_memory(&elf, head->start, sizeof elf) != sizeof elf ||
        memcmp(elf.e_ident, ELFMAG, SELFMAG) != 0 || elf.e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    size_t size = SW_MIN(elf.e_phnum * sizeof *segments, sizeof segments);
    size_t count = sw_read_memory(segments, head->start + elf.e_phoff, size) / sizeof *segments;
    for (size_t i = 0; i < count; i++) {
        if (segments[i].p_type != PT_LOAD)
            continue;
        if (!head->end)
            head->bias = head->start - (segments[i].p_vaddr - segments[i].p_offset);
        head->end = head->bias + segments[i].p_vaddr + segments[i].p_memsz;
    }
    for (size_t i = 0; i < count; i++)
        if (segments[i].p_type == PT_GNU_EH_FRAME)
            *unwind_index = head->bias + segments[i].p_vaddr;
        else if (segments[i].p_type == PT_NOTE)
            read_build_id(&segments[i], head);
    return head->end > head->start;
}

/* A file of another mount namespace is reached through the process's root. */
static void record_module(struct sw_module_head *head, char *name)
{
    size_t length = strlen(name), suffix = strlen(DELETED);
    bool deleted = length > suffix && strcmp(name + length - suffix, DELETED) == 0;
    if (deleted)
        name[length - suffix] = '\0';
    SW_AUTO_FREE char *rooted = sw_format("/proc/%d/root%s", sw_target.reader, name);
    const char *path = name;
    struct stat theirs, ours;
    if (!deleted && name[0] == '/' && stat(rooted, &theirs) == 0) {
        head->file_size = (uint64_t)theirs.st_size;
        head->file_mtime_ns = sw_nanoseconds(theirs.st_mtim);
        if (stat(name, &ours) != 0 || ours.st_ino != theirs.st_ino || ours.st_dev != theirs.st_dev)
            path = rooted;
    }
    sw_record(SW_RECORD_MODULE, 0, head, path, strlen(path) + 1);
}

static void add_module(const struct beginning *beginning, char *name)
{
    SW_EACH(module, &modules)
        if (module->loaded.start == beginning->address && module->inode == beginning->inode) {
            sw_unloads += module->scan + 1 < scan;
            module->scan = scan;
            return;
        }
    struct sw_module_head head = {.id = (uint32_t)modules.count + 1, .start = beginning->address};
    uintptr_t index = 0;
    if (head.id >= SW_MODULE_KERNEL || !read_segments(&head, &index))
        return;
    record_module(&head, name);
    *SW_PUSH(&modules) = (struct module){
        {.id = head.id, .start = head.start, .end = head.end, .bias = head.bias, .unwind_index = index},
        beginning->inode,
        scan};
    sw_unloads++; /* rules for these addresses were guesses, or another module's */
}

static bool read_mapping(char *line, void *context)
{
    enum { RANGE, PERMISSIONS, OFFSET, DEVICE, INODE, FIELD_COUNT };
    struct beginning *beginning = context;
    const char *fields[FIELD_COUNT];
    for (int i = 0; i < FIELD_COUNT; i++)
        if (!(fields[i] = strsep(&line, " ")) || !line)
            return true;
    line += strspn(line, " ");
    if (line[0] != '/' && strcmp(line, "[vdso]") != 0)
        return true;
    uint64_t inode = strtoull(fields[INODE], NULL, 10);
    /* In a small file, several segments may begin in the first page. */
    if (strtoull(fields[OFFSET], NULL, 16) == 0 && (inode != beginning->inode || !beginning->address))
        *beginning = (struct beginning){strtoull(fields[RANGE], NULL, 16), inode};
    if (strchr(fields[PERMISSIONS], 'x') && inode == beginning->inode && beginning->address)
        add_module(beginning, line);
    return true;
}

void sw_modules_scan(void)
{
    char maps[64], room[2 * PATH_MAX];
    sw_put_text(maps, sizeof maps, "task/%d/maps", sw_target.reader);
    scan++;
    sw_read_lines(sw_proc_directory, maps, room, sizeof room, read_mapping, &(struct beginning){0, 0});
}

const struct sw_loaded *sw_target_module_at(uintptr_t address)
{
    SW_EACH(module, &modules)
        if (module->scan == scan && address >= module->loaded.start && address < module->loaded.end)
            return &module->loaded;
    return NULL;
}

uintptr_t sw_target_frame_address(uint64_t frame)
{
    size_t index = (size_t)SW_FRAME_MODULE(frame) - 1;
    return SW_FRAME_ADDRESS(frame) + (index < modules.count ? modules.items[index].loaded.bias : 0);
}
