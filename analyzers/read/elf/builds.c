#include "analyzers/read/elf/builds.h"

#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzers/base/files.h"
#include "analyzers/read/elf/file.h"

#define MAX_HELD 256

/* Returns whether the file has a build id, and so was added. */
static bool add(struct sw_builds *builds, int fd, const char *path, int held)
{
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    const void *id = NULL;
    ssize_t size = elf && elf_kind(elf) == ELF_K_ELF ? dwelf_elf_gnu_build_id(elf, &id) : 0;
    if (size > 0) {
        GElf_Shdr header;
        struct sw_build_file *file = SW_PUSH(&builds->files);
        file->path = sw_copy_text(path);
        file->id_size = (size_t)size < sizeof file->id ? (size_t)size : sizeof file->id;
        memcpy(file->id, id, file->id_size);
        file->has_code = sw_elf_section(elf, ".text", &header) != NULL;
        file->held = held;
    }
    elf_end(elf);
    return size > 0;
}

static void add_path(struct sw_builds *builds, const char *path)
{
    struct stat status;
    /* Files of /proc and /sys claim to be empty, and reading some of them has effects. */
    int fd =
        stat(path, &status) == 0 && status.st_size >= (off_t)sizeof(Elf64_Ehdr) ? sw_open_regular(path) : -1;
    if (fd < 0)
        return;
    add(builds, fd, path, -1);
    close(fd);
}

void sw_builds_scan(struct sw_builds *builds, char *const *folders, size_t count)
{
    for (size_t i = 0; !builds->scanned && i < count; i++) {
        char *roots[] = {folders[i], NULL};
        FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
        if (!tree)
            continue;
        for (const FTSENT *entry; (entry = fts_read(tree));)
            if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)
                add_path(builds, entry->fts_path);
        fts_close(tree);
    }
    builds->scanned = true;
}

void sw_builds_hold(struct sw_builds *builds, int fd)
{
    int held = builds->held_count < MAX_HELD ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
    if (held < 0)
        return;
    char *path = sw_format("/proc/self/fd/%d", held);
    if (add(builds, held, path, held))
        builds->held_count++;
    else
        close(held);
    free(path);
}

const struct sw_build_file *sw_builds_find(const struct sw_builds *builds, const uint8_t *id, size_t id_size,
                                           const struct sw_build_file *after)
{
    for (size_t i = after ? (size_t)(after - builds->files.items) + 1 : 0; i < builds->files.count; i++) {
        const struct sw_build_file *file = &builds->files.items[i];
        if (file->id_size == id_size && memcmp(file->id, id, id_size) == 0)
            return file;
    }
    return NULL;
}

void sw_builds_free(struct sw_builds *builds)
{
    SW_EACH(file, &builds->files) {
        if (file->held >= 0)
            close(file->held);
        free(file->path);
    }
    free(builds->files.items);
}

/* libdebuginfod brings in a whole HTTP client, so it is loaded only for those who want it. */
char *sw_builds_download(const uint8_t *id, size_t id_size)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    void *library =
        servers && *servers && id_size ? dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_NODELETE) : NULL;
    if (!library)
        return NULL;
    void *(*begin)(void);
    int (*find)(void *client, const unsigned char *id, int id_size, char **path);
    void (*end)(void *client);
    *(void **)&begin = dlsym(library, "debuginfod_begin");
    *(void **)&find = dlsym(library, "debuginfod_find_debuginfo");
    *(void **)&end = dlsym(library, "debuginfod_end");
    void *client = begin && find && end ? begin() : NULL;
    char *path = NULL;
    int fd = client ? find(client, id, (int)id_size, &path) : -1;
    if (fd >= 0)
        close(fd);
    if (client)
        end(client);
    dlclose(library);
    return fd >= 0 ? path : NULL;
}
