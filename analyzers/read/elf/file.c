#include "analyzers/read/elf/file.h"

#include <dirent.h>
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <lzma.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzers/base/clock.h"
#include "analyzers/base/files.h"
#include "analyzers/read/elf/loaded_image.h"

#define MAX_BUILD_ID sizeof(((struct sw_module_head *)0)->build_id)
#define MAX_EMBEDDED_BYTES (256U << 20)
/* Files that still have their path leave room for those that can be reached in no other way. */
#define MAX_HELD_WITH_PATHS 64
#define DELETED " (deleted)"
#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

/* What a file must match: the build id if there is one, else the checksum, else the size and time. */
struct identity {
    const uint8_t *build_id;
    size_t build_id_size;
    const uint32_t *crc;
    uint64_t size, mtime_ns;
    bool is_debug_file; /* the stripped module has the same build id, and may have the same name */
};

void sw_elf_detach(struct sw_elf_file *file)
{
    if (!file->elf || file->fd < 0)
        return;
    elf_cntl(file->elf, ELF_C_FDDONE);
    close(file->fd);
    file->fd = -1;
}

void sw_elf_close(struct sw_elf_file *file)
{
    sw_elf_detach(file);
    elf_end(file->elf);
    free(file->path);
    free(file->image);
    *file = (struct sw_elf_file){.fd = -1};
}

Elf_Scn *sw_elf_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    size_t names;
    if (!elf || elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *found = gelf_getshdr(section, header) ? elf_strptr(elf, names, header->sh_name) : NULL;
        if (found && header->sh_type != SHT_NOBITS && strcmp(found, name) == 0)
            return section;
    }
    return NULL;
}

bool sw_elf_has_dwarf(const struct sw_elf_file *file)
{
    GElf_Shdr header;
    return sw_elf_section(file->elf, ".debug_info", &header) ||
           sw_elf_section(file->elf, ".zdebug_info", &header);
}

static uint32_t crc_of(int fd)
{
    uint8_t bytes[16384];
    uint32_t crc = 0;
    ssize_t got;
    for (off_t at = 0; (got = pread(fd, bytes, sizeof bytes, at)) > 0; at += got)
        crc = lzma_crc32(bytes, (size_t)got, crc);
    return crc;
}

static bool has_build_id(Elf *elf, const struct identity *identity)
{
    const void *id = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &id);
    /* A recording keeps only the start of an unusually long id. */
    bool fits = size == (ssize_t)identity->build_id_size ||
                (identity->build_id_size == MAX_BUILD_ID && size > (ssize_t)MAX_BUILD_ID);
    return size > 0 && fits && memcmp(id, identity->build_id, identity->build_id_size) == 0;
}

static bool matches(const struct sw_elf_file *file, const struct stat *status,
                    const struct identity *identity)
{
    GElf_Shdr header;
    if (identity->is_debug_file && !sw_elf_section(file->elf, ".symtab", &header) && !sw_elf_has_dwarf(file))
        return false;
    if (identity->build_id_size)
        return has_build_id(file->elf, identity);
    if (identity->crc)
        return crc_of(file->fd) == *identity->crc;
    uint64_t mtime_ns = sw_timespec_ns(status->st_mtim);
    return (uint64_t)status->st_size == identity->size && mtime_ns == identity->mtime_ns;
}

/* Takes over `path`. Sets `file` only if it matches. */
static enum sw_module_state open_path(char *path, const struct identity *identity, struct sw_elf_file *file)
{
    int fd = sw_open_regular(path);
    struct stat status = {0};
    struct sw_elf_file found = {.fd = fd, .path = path};
    /* Files of /proc and /sys claim to be empty, and reading some of them has effects. */
    if (fd >= 0 && fstat(fd, &status) == 0 && status.st_size >= (off_t)sizeof(Elf64_Ehdr))
        found.elf = elf_begin(fd, ELF_C_READ, NULL);
    if (fd >= 0 && !found.elf)
        close(fd);
    bool is_elf = found.elf && elf_kind(found.elf) == ELF_K_ELF;
    if (is_elf && matches(&found, &status, identity)) {
        *file = found;
        return SW_MODULE_STRIPPED;
    }
    sw_elf_close(&found);
    if (is_elf)
        return SW_MODULE_REPLACED;
    return fd == -ENOENT || fd == -ENOTDIR ? SW_MODULE_MISSING : SW_MODULE_UNREADABLE;
}

static bool try_path(char *path, const struct identity *identity, struct sw_elf_file *file)
{
    return open_path(path, identity, file) == SW_MODULE_STRIPPED;
}

/* Takes over `image`. */
static bool open_image(void *image, size_t size, struct sw_elf_file *file)
{
    *file = (struct sw_elf_file){.elf = elf_memory(image, size), .fd = -1, .image = image};
    if (file->elf && elf_kind(file->elf) == ELF_K_ELF)
        return true;
    sw_elf_close(file);
    return false;
}

static enum sw_module_state open_own_vdso(const struct identity *identity, struct sw_elf_file *file)
{
    const Elf64_Ehdr *vdso = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    size_t size = vdso ? vdso->e_shoff + vdso->e_shnum * sizeof(Elf64_Shdr) : 0;
    if (!size || !open_image(sw_copy(vdso, size), size, file))
        return SW_MODULE_MISSING;
    if (has_build_id(file->elf, identity))
        return SW_MODULE_STRIPPED;
    sw_elf_close(file);
    return SW_MODULE_REPLACED;
}

/* The user's folders, then the system's. */
static const char *debug_dir(const sw_debug_dirs *dirs, size_t index)
{
    return index < dirs->count ? dirs->items[index] : SYSTEM_DEBUG_DIR;
}

static bool try_build_id(const sw_debug_dirs *dirs, const struct identity *identity, const char *suffix,
                         struct sw_elf_file *file)
{
    char hex[2 * MAX_BUILD_ID + 1];
    if (identity->build_id_size < 2 || identity->build_id_size > MAX_BUILD_ID)
        return false;
    for (size_t i = 0; i < identity->build_id_size; i++)
        snprintf(hex + 2 * i, 3, "%02x", identity->build_id[i]);
    for (size_t i = 0; i <= dirs->count; i++)
        if (try_path(sw_format("%s/.build-id/%.2s/%s%s", debug_dir(dirs, i), hex, hex + 2, suffix), identity,
                     file))
            return true;
    return false;
}

static bool try_builds(const sw_debug_dirs *dirs, const struct identity *identity, bool needs_code,
                       struct sw_elf_file *file)
{
    if (!dirs->builds || !identity->build_id_size)
        return false;
    sw_builds_scan(dirs->builds, dirs->items, dirs->count);
    for (const struct sw_build_file *found = NULL;
         (found = sw_builds_find(dirs->builds, identity->build_id, identity->build_id_size, found));)
        if ((found->has_code || !needs_code) && try_path(sw_copy_text(found->path), identity, file))
            return true;
    return false;
}

static bool try_elsewhere(const sw_debug_dirs *dirs, const struct identity *identity,
                          struct sw_elf_file *file)
{
    if (try_builds(dirs, identity, false, file))
        return true;
    char *path = dirs->builds ? sw_builds_download(identity->build_id, identity->build_id_size) : NULL;
    return path && try_path(path, identity, file);
}

static struct identity identity_of(const struct sw_module *module)
{
    return (struct identity){.build_id = module->head.build_id,
                             .build_id_size = module->head.build_id_size,
                             .size = module->head.file_size,
                             .mtime_ns = module->head.file_mtime_ns};
}

/* Tries the deleted files among the links in a folder of /proc/PID. */
static bool try_deleted(uint32_t pid, const char *links, const struct identity *identity,
                        struct sw_elf_file *file)
{
    SW_AUTO_FREE char *path = sw_format("/proc/%u/%s", pid, links);
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    bool found = false;
    char target[PATH_MAX + sizeof DELETED];
    ssize_t suffix = sizeof DELETED - 1;
    for (const struct dirent *entry; !found && (entry = readdir(folder));) {
        ssize_t length = readlinkat(dirfd(folder), entry->d_name, target, sizeof target);
        found = length > suffix && memcmp(target + length - suffix, DELETED, (size_t)suffix) == 0 &&
                try_path(sw_format("%s/%s", path, entry->d_name), identity, file);
    }
    closedir(folder);
    return found;
}

static bool try_copies(const sw_debug_dirs *dirs, const struct sw_module *module, struct sw_elf_file *file)
{
    struct identity identity = identity_of(module);
    for (size_t i = 0; i < dirs->count; i++)
        if (try_path(sw_format("%s/%s", dirs->items[i], module->path), &identity, file) ||
            try_path(sw_format("%s/%s", dirs->items[i], module->name), &identity, file))
            return true;
    if (try_build_id(dirs, &identity, "", file) || try_builds(dirs, &identity, true, file))
        return true;
    /* While the process lives, its links in /proc reach into its mount namespace, and to files since deleted
     * or replaced. Following those of map_files takes CAP_CHECKPOINT_RESTORE. */
    return module->pid && identity.build_id_size &&
           (try_path(sw_format("/proc/%u/root/%s", module->pid, module->path), &identity, file) ||
            try_path(sw_format("/proc/%u/exe", module->pid), &identity, file) ||
            try_deleted(module->pid, "map_files", &identity, file) ||
            try_deleted(module->pid, "fd", &identity, file));
}

enum sw_module_state sw_elf_open_module(const sw_debug_dirs *dirs, const struct sw_module *module,
                                        struct sw_elf_file *file)
{
    struct identity identity = identity_of(module);
    *file = (struct sw_elf_file){.fd = -1};
    if (strcmp(module->path, "[vdso]") == 0)
        return open_own_vdso(&identity, file);
    enum sw_module_state state = open_path(sw_copy_text(module->path), &identity, file);
    return state == SW_MODULE_STRIPPED || try_copies(dirs, module, file) ? SW_MODULE_STRIPPED : state;
}

static bool share_mount(int file, int folder, const char *name)
{
    struct statx one, other;
    return statx(file, "", AT_EMPTY_PATH, STATX_MNT_ID, &one) == 0 &&
           statx(folder, name, 0, STATX_MNT_ID, &other) == 0 && one.stx_mnt_id == other.stx_mnt_id &&
           one.stx_dev_major == other.stx_dev_major && one.stx_dev_minor == other.stx_dev_minor;
}

/* An open file would make the program's umount fail. */
static bool pins_no_mount(int file, int open_folder)
{
    return share_mount(file, AT_FDCWD, "/") || share_mount(file, open_folder, ".");
}

void sw_elf_hold_module(const sw_debug_dirs *dirs, const struct sw_module *module, int open_folder)
{
    const struct sw_module_head *head = &module->head;
    if (!head->build_id_size)
        return;
    for (const struct sw_build_file *known = NULL;
         (known = sw_builds_find(dirs->builds, head->build_id, head->build_id_size, known));)
        if (known->held >= 0)
            return;
    struct sw_elf_file file;
    sw_elf_open_module(dirs, module, &file);
    char *inside = sw_format("/proc/%u/", module->pid);
    if (file.path &&
        (strncmp(file.path, inside, strlen(inside)) == 0 ||
         (dirs->builds->held_count < MAX_HELD_WITH_PATHS && pins_no_mount(file.fd, open_folder))))
        sw_builds_hold(dirs->builds, file.fd);
    free(inside);
    int loaded = file.elf || module->path[0] == '[' ? -1 : sw_loaded_image_open(module);
    if (loaded >= 0) {
        sw_builds_hold(dirs->builds, loaded);
        close(loaded);
    }
    sw_elf_close(&file);
}

/* With links resolved, since a relative name counts from where the file really is. */
static char *folder_of(const char *path)
{
    char *folder = realpath(path, NULL);
    if (!folder)
        folder = sw_copy_text(path);
    char *slash = strrchr(folder, '/');
    *(slash ? slash : folder) = '\0';
    return folder;
}

static bool try_name(const sw_debug_dirs *dirs, const char *beside, const char *name,
                     const struct identity *identity, struct sw_elf_file *file)
{
    char *folder = folder_of(beside);
    bool found = try_path(sw_format("%s/%s", folder, name), identity, file) ||
                 try_path(sw_format("%s/.debug/%s", folder, name), identity, file);
    for (size_t i = 0; !found && i <= dirs->count; i++)
        found = try_path(sw_format("%s/%s/%s", debug_dir(dirs, i), folder, name), identity, file) ||
                try_path(sw_format("%s/%s", debug_dir(dirs, i), basename(name)), identity, file);
    free(folder);
    return found;
}

bool sw_elf_open_debug(const sw_debug_dirs *dirs, const struct sw_module *module,
                       const struct sw_elf_file *main, struct sw_elf_file *file)
{
    uint32_t crc = 0;
    const char *link = main->elf ? dwelf_elf_gnu_debuglink(main->elf, &crc) : NULL;
    struct identity identity = identity_of(module);
    identity.crc = &crc;
    identity.is_debug_file = true;
    *file = (struct sw_elf_file){.fd = -1};
    if (try_build_id(dirs, &identity, ".debug", file) ||
        (link && try_name(dirs, module->path, link, &identity, file)))
        return true;
    if (!identity.build_id_size)
        return false;
    char *usual_name = sw_format("%s.debug", module->name);
    /* A copy that was never stripped serves too. */
    bool found = try_name(dirs, module->path, usual_name, &identity, file) ||
                 try_name(dirs, module->path, module->name, &identity, file) ||
                 try_elsewhere(dirs, &identity, file);
    free(usual_name);
    return found;
}

bool sw_elf_open_shared_debug(const sw_debug_dirs *dirs, const struct sw_elf_file *owner, const char *name,
                              const void *build_id, size_t build_id_size, struct sw_elf_file *file)
{
    struct identity identity = {.build_id = build_id, .build_id_size = build_id_size};
    if (try_build_id(dirs, &identity, ".debug", file) ||
        (*name == '/' && try_path(sw_copy_text(name), &identity, file)))
        return true;
    /* A debug package unpacked into a folder of the user's still names the system's. */
    if (strncmp(name, SYSTEM_DEBUG_DIR "/", sizeof SYSTEM_DEBUG_DIR) == 0)
        SW_EACH(dir, dirs)
            if (try_path(sw_format("%s/%s", *dir, name + sizeof SYSTEM_DEBUG_DIR), &identity, file))
                return true;
    return (owner->path && try_name(dirs, owner->path, name, &identity, file)) ||
           try_elsewhere(dirs, &identity, file);
}

bool sw_elf_open_embedded(const struct sw_elf_file *main, struct sw_elf_file *file)
{
    GElf_Shdr header;
    Elf_Data *packed = elf_rawdata(sw_elf_section(main->elf, ".gnu_debugdata", &header), NULL);
    lzma_stream stream = LZMA_STREAM_INIT;
    if (!packed || !packed->d_buf || lzma_stream_decoder(&stream, MAX_EMBEDDED_BYTES, 0) != LZMA_OK)
        return false;
    stream.next_in = packed->d_buf;
    stream.avail_in = packed->d_size;
    uint8_t *image = NULL;
    lzma_ret result = LZMA_OK;
    for (size_t capacity = 1 << 16; result == LZMA_OK && capacity <= MAX_EMBEDDED_BYTES; capacity *= 2) {
        image = sw_resize(image, capacity, 1);
        stream.next_out = image + stream.total_out;
        stream.avail_out = capacity - stream.total_out;
        result = lzma_code(&stream, LZMA_FINISH);
    }
    size_t size = stream.total_out;
    lzma_end(&stream);
    if (result == LZMA_STREAM_END)
        return open_image(image, size, file);
    free(image);
    return false;
}
