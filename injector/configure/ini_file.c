#include "injector/configure/ini_file.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzers/base/memory.h"
#include "injector/say.h"

#define DEFAULT_PATH "./selfwatch.ini"
#define MAX_FILE_SIZE (1U << 20)

static bool read_and_close(struct sw_configuration *configuration, const char *path, int descriptor,
                           struct sw_error *error)
{
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "r");
    SW_AUTO_FREE char *text = file ? sw_alloc(MAX_FILE_SIZE + 2, 1) : NULL;
    size_t length = text ? fread(text, 1, MAX_FILE_SIZE + 1, file) : 0;
    bool sound = false;
    configuration->ini_path = path;
    if (!text || ferror(file))
        sw_fail_more(error, "cannot read the settings in %s: %s", path, strerror(errno));
    else if (length > MAX_FILE_SIZE)
        sw_fail_more(error, "%s: an ini file may hold at most 1 MiB", path);
    else
        sound = sw_ini_read_text(configuration, text, length, error);
    if (file)
        fclose(file);
    return sound;
}

bool sw_ini_read_file(struct sw_configuration *configuration, const char *path, struct sw_error *error)
{
    return read_and_close(configuration, path, open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY), error);
}

/* Many systems give each user a group of their own, and let it write new files. */
static bool group_is_private(const struct stat *file)
{
    const struct passwd *owner = getpwuid(file->st_uid);
    const struct group *group = getgrgid(file->st_gid);
    return owner && group && strcmp(owner->pw_name, group->gr_name) == 0 && !group->gr_mem[0];
}

static const char *reason_to_distrust(const struct stat *file)
{
    if (file->st_uid != geteuid() && file->st_uid != 0)
        return "it belongs to another user";
    if (S_ISLNK(file->st_mode))
        return NULL;
    if (!S_ISREG(file->st_mode))
        return "it is not a regular file";
    if ((file->st_mode & S_IWOTH) || ((file->st_mode & S_IWGRP) && !group_is_private(file)))
        return "others can write it";
    return NULL;
}

bool sw_ini_read_default(struct sw_configuration *configuration, struct sw_error *error)
{
    struct stat entry, opened;
    if (lstat(DEFAULT_PATH, &entry) != 0)
        return true;
    const char *reason = reason_to_distrust(&entry);
    int descriptor = reason ? -1 : open(DEFAULT_PATH, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (descriptor >= 0 && fstat(descriptor, &opened) == 0)
        reason = reason_to_distrust(&opened);
    if (!reason)
        return read_and_close(configuration, DEFAULT_PATH, descriptor, error);
    if (descriptor >= 0)
        close(descriptor);
    sw_say("warning: " DEFAULT_PATH " is ignored because %s; -c " DEFAULT_PATH " reads it anyway", reason);
    return true;
}
