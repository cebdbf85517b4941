/* Creates files with O_CREAT and O_TMPFILE and passes a pointer to fcntl. An agent's wrappers
 * could forward the optional argument only for O_CREAT, or cut it down to an int. */
#include <fcntl.h>
#include <sys/stat.h>

#include "tests/harmless/harmless.h"

static void check_mode(int fd, mode_t wanted, const char *problem)
{
    struct stat st;
    if (fd < 0 && (errno == EOPNOTSUPP || errno == EACCES || errno == EROFS))
        return; /* The current directory cannot hold such a file. */
    check(fd >= 0 && fstat(fd, &st) == 0 && (st.st_mode & 0777) == wanted, problem);
    struct flock lock = {.l_type = F_WRLCK};
    check(fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type == F_UNLCK, "fcntl lost its pointer");
    close(fd);
}

int main(void)
{
    const int unnamed = O_TMPFILE | O_RDWR, named = O_CREAT | O_EXCL | O_RDWR;
    umask(0);
    check_mode(open(".", unnamed, 0641), 0641, "open(O_TMPFILE): wrong mode");
    check_mode(open64(".", unnamed, 0642), 0642, "open64(O_TMPFILE): wrong mode");
    check_mode(openat(AT_FDCWD, ".", unnamed, 0643), 0643, "openat(O_TMPFILE): wrong mode");
    check_mode(openat64(AT_FDCWD, ".", unnamed, 0645), 0645, "openat64(O_TMPFILE): wrong mode");

    char name[32];
    snprintf(name, sizeof name, "mode.%d", getpid());
    int fd = open(name, named, 0614);
    if (fd >= 0)
        unlink(name);
    check_mode(fd, 0614, "open(O_CREAT): wrong mode");
    puts("ok");
}
