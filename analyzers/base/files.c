#include "analyzers/base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define FOR_READING (O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

static int if_regular(int fd)
{
    struct stat status;
    if (fd < 0)
        return -errno;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
        return fd;
    close(fd);
    return -EINVAL;
}

int sw_open_regular(const char *path)
{
    /* Merely opening some devices has effects, so the file is pinned and checked first. */
    int pinned = if_regular(open(path, O_PATH | O_CLOEXEC));
    if (pinned < 0)
        return pinned;
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", pinned);
    int fd = if_regular(open(link, FOR_READING));
    if (fd == -ENOENT) /* no /proc */
        fd = if_regular(open(path, FOR_READING));
    close(pinned);
    return fd;
}
