#include "analyzers/read/elf/loaded_image.h"

#include <elf.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "analyzers/base/memory.h"

#define MAX_SEGMENTS 32
#define MAX_DYNAMIC 256
#define MAX_IMAGE_BYTES (256U << 20)

static const char section_names[] = "\0.text\0" SW_LOADED_IMAGE_SECTION;
enum { TEXT_NAME = 1, MARK_NAME = sizeof "\0.text" };
enum { NAMES_SECTION = 1, STRINGS_SECTION, SYMBOLS_SECTION, FIXED_SECTIONS };

struct image {
    const struct sw_module *module;
    int fd;
    uint64_t size;
    Elf64_Ehdr header;
    Elf64_Phdr segments[MAX_SEGMENTS];
    Elf64_Shdr sections[FIXED_SECTIONS + MAX_SEGMENTS];
};

static bool peek(const struct image *image, void *to, uint64_t from, size_t size)
{
    struct iovec local = {to, size}, remote = {(void *)from, size};
    return process_vm_readv((pid_t)image->module->pid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

static bool put(struct image *image, const void *bytes, size_t size, uint64_t offset)
{
    if (offset + size > image->size)
        image->size = offset + size;
    return pwrite(image->fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

static bool copy_segment(struct image *image, const Elf64_Phdr *segment)
{
    if (segment->p_offset > MAX_IMAGE_BYTES || segment->p_filesz > MAX_IMAGE_BYTES - segment->p_offset)
        return false;
    SW_AUTO_FREE char *bytes = sw_alloc(segment->p_filesz + 1, 1);
    return peek(image, bytes, image->module->head.bias + segment->p_vaddr, segment->p_filesz) &&
           put(image, bytes, segment->p_filesz, segment->p_offset);
}

/* glibc adds the bias to some entries of the dynamic section. */
static uint64_t offset_of(const struct image *image, uint64_t pointer)
{
    const struct sw_module_head *head = &image->module->head;
    uint64_t address = pointer >= head->start ? pointer - head->bias : pointer;
    for (const Elf64_Phdr *at = image->segments; at < image->segments + image->header.e_phnum; at++)
        if (at->p_type == PT_LOAD && address - at->p_vaddr < at->p_filesz)
            return at->p_offset + (address - at->p_vaddr);
    return 0;
}

static bool points_to_a_table(Elf64_Sxword tag)
{
    return tag == DT_STRTAB || tag == DT_HASH || tag == DT_GNU_HASH || tag == DT_VERSYM || tag == DT_VERDEF ||
           tag == DT_VERNEED || tag == DT_RELA || tag == DT_JMPREL;
}

/* The symbol table's size is not stored, so it is taken to reach the next table. */
static void describe_symbols(struct image *image, const Elf64_Phdr *dynamic)
{
    Elf64_Dyn entries[MAX_DYNAMIC + 1] = {0};
    size_t room = MAX_DYNAMIC * sizeof *entries;
    if (!peek(image, entries, image->module->head.bias + dynamic->p_vaddr,
              dynamic->p_filesz < room ? dynamic->p_filesz : room))
        return;
    Elf64_Shdr *strings = &image->sections[STRINGS_SECTION], *symbols = &image->sections[SYMBOLS_SECTION];
    *strings = (Elf64_Shdr){.sh_type = SHT_STRTAB};
    *symbols =
        (Elf64_Shdr){.sh_type = SHT_DYNSYM, .sh_link = STRINGS_SECTION, .sh_entsize = sizeof(Elf64_Sym)};
    for (const Elf64_Dyn *entry = entries; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_SYMTAB)
            symbols->sh_offset = offset_of(image, entry->d_un.d_ptr);
        else if (entry->d_tag == DT_STRTAB)
            strings->sh_offset = offset_of(image, entry->d_un.d_ptr);
        else if (entry->d_tag == DT_STRSZ)
            strings->sh_size = entry->d_un.d_val;
    for (const Elf64_Dyn *entry = entries; entry->d_tag != DT_NULL; entry++) {
        uint64_t next = points_to_a_table(entry->d_tag) ? offset_of(image, entry->d_un.d_ptr) : 0;
        if (next > symbols->sh_offset && (!symbols->sh_size || next - symbols->sh_offset < symbols->sh_size))
            symbols->sh_size = (next - symbols->sh_offset) / sizeof(Elf64_Sym) * sizeof(Elf64_Sym);
    }
}

static void add_section(struct image *image, const Elf64_Phdr *segment, Elf64_Word type, Elf64_Word name)
{
    image->sections[image->header.e_shnum++] = (Elf64_Shdr){.sh_name = name,
                                                            .sh_type = type,
                                                            .sh_addr = segment->p_vaddr,
                                                            .sh_offset = segment->p_offset,
                                                            .sh_size = segment->p_filesz,
                                                            .sh_addralign = segment->p_align};
}

/* Writable segments hold the program's data, and are left out. */
static bool copy_segments(struct image *image)
{
    for (const Elf64_Phdr *at = image->segments; at < image->segments + image->header.e_phnum; at++) {
        if (at->p_type == PT_LOAD && !(at->p_flags & PF_W) && !copy_segment(image, at))
            return false;
        if (at->p_type == PT_LOAD && at->p_flags & PF_X)
            add_section(image, at, SHT_PROGBITS, TEXT_NAME);
        else if (at->p_type == PT_NOTE)
            add_section(image, at, SHT_NOTE, 0);
        else if (at->p_type == PT_DYNAMIC)
            describe_symbols(image, at);
    }
    return true;
}

static bool build(struct image *image)
{
    Elf64_Ehdr *header = &image->header;
    uint64_t start = image->module->head.start;
    if (!peek(image, header, start, sizeof *header) || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_phnum > MAX_SEGMENTS ||
        !peek(image, image->segments, start + header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr)))
        return false;
    header->e_shnum = FIXED_SECTIONS;
    if (!copy_segments(image))
        return false;
    Elf64_Shdr *names = &image->sections[NAMES_SECTION];
    *names = (Elf64_Shdr){.sh_name = MARK_NAME,
                          .sh_type = SHT_STRTAB,
                          .sh_offset = image->size,
                          .sh_size = sizeof section_names};
    header->e_shoff = (names->sh_offset + names->sh_size + sizeof(uint64_t)) & -sizeof(uint64_t);
    header->e_shentsize = sizeof(Elf64_Shdr);
    header->e_shstrndx = NAMES_SECTION;
    return put(image, section_names, sizeof section_names, names->sh_offset) &&
           put(image, image->sections, header->e_shnum * sizeof(Elf64_Shdr), header->e_shoff) &&
           put(image, header, sizeof *header, 0);
}

int sw_loaded_image_open(const struct sw_module *module)
{
    struct image image = {.module = module, .fd = memfd_create("loaded module", MFD_CLOEXEC)};
    if (image.fd < 0 || build(&image))
        return image.fd;
    close(image.fd);
    return -1;
}
