#include "analyzers/base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzers/base/text.h"

FILE *sw_bundle_add(struct sw_bundle *bundle, const char *name)
{
    struct sw_bundled_file *file = sw_alloc(1, sizeof *file);
    file->name = sw_copy_text(name);
    *SW_PUSH(&bundle->files) = file;
    return sw_buffer_open(&file->contents);
}

void sw_bundle_free(struct sw_bundle *bundle)
{
    SW_EACH(file, &bundle->files) {
        free(sw_buffer_close(&(*file)->contents));
        free((*file)->name);
        free(*file);
    }
    free(bundle->files.items);
    *bundle = (struct sw_bundle){0};
}

int sw_folder_open(int parent, const char *name)
{
    int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return folder < 0 ? -errno : folder;
}

int sw_folder_make(int parent, const char *name)
{
    if (mkdirat(parent, name, 0700) != 0 && errno != EEXIST)
        return -errno;
    return sw_folder_open(parent, name);
}

int sw_file_open(int folder, const char *name)
{
    struct stat status;
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return -errno;
    if (!S_ISREG(status.st_mode))
        return -EINVAL;
    int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

/* Hidden, and with no dash, so that no pattern for finished files or incidents matches it. */
static struct sw_words unfinished_name(void)
{
    struct sw_words name;
    snprintf(name.text, sizeof name.text, ".unfinished.%d", (int)getpid());
    return name;
}

static int write_all(int fd, const char *bytes, size_t size)
{
    while (size) {
        ssize_t written = write(fd, bytes, size);
        if (written < 0 && errno == EINTR)
            continue;
        if (written <= 0)
            return written < 0 ? -errno : -EIO;
        bytes += written;
        size -= (size_t)written;
    }
    return 0;
}

static int save_file(struct sw_bundled_file *file, int folder)
{
    const char *bytes = sw_buffer_flush(&file->contents);
    struct sw_words draft = unfinished_name();
    unlinkat(folder, draft.text, 0);
    int fd = openat(folder, draft.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return -errno;
    int result = write_all(fd, bytes, file->contents.size);
    if (close(fd) != 0 && result == 0)
        result = -errno;
    if (result == 0 && renameat(folder, draft.text, folder, file->name) != 0)
        result = -errno;
    if (result != 0)
        unlinkat(folder, draft.text, 0);
    return result;
}

int sw_bundle_save(const struct sw_bundle *bundle, int folder)
{
    SW_EACH(file, &bundle->files) {
        int result = save_file(*file, folder);
        if (result != 0)
            return result;
    }
    return 0;
}

static int save_as_new_folder(const struct sw_bundle *bundle, int parent, const char *name)
{
    struct sw_words draft = unfinished_name();
    int folder = sw_folder_make(parent, draft.text);
    if (folder < 0)
        return folder;
    int result = sw_bundle_save(bundle, folder);
    if (result == 0 && renameat(parent, draft.text, parent, name) != 0)
        result = -errno;
    if (result != 0) {
        SW_EACH(file, &bundle->files)
            unlinkat(folder, (*file)->name, 0);
        unlinkat(parent, draft.text, AT_REMOVEDIR);
    }
    close(folder);
    return result;
}

int sw_bundle_save_as(const struct sw_bundle *bundle, int parent, const char *name)
{
    int folder = sw_folder_open(parent, name);
    if (folder == -ENOENT)
        return save_as_new_folder(bundle, parent, name);
    if (folder < 0)
        return folder;
    int result = sw_bundle_save(bundle, folder);
    close(folder);
    return result;
}
