/* Asks /proc in every usual way whether it has one thread, as a sandbox does before it locks itself in and an
 * interpreter does at fork. */
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "harmless.h"

/* What programs that were built before glibc 2.33 call. */
int old_stat(int version, const char *path, struct stat *file);
int old_fstat(int version, int fd, struct stat *file);
int old_fstatat(int version, int fd, const char *path, struct stat *file, int flags);
__asm__(".symver old_stat, __xstat64@GLIBC_2.2.5\n"
        ".symver old_fstat, __fxstat@GLIBC_2.2.5\n"
        ".symver old_fstatat, __fxstatat64@GLIBC_2.4");
int fortified_openat(int directory, const char *path, int flags) __asm__("__openat_2");

#define NAME "a 2 ) 2 (b) 2 2"

static char text[16384];

static long count_in_text(void)
{
    const char *at = strstr(text, "\nThreads:\t");
    if (at)
        return strtol(at + strlen("\nThreads:\t"), NULL, 10);
    at = strrchr(text, ')');
    for (int field = 2; at && field < 20; field++)
        at = strchr(at + 1, ' ');
    return at ? strtol(at, NULL, 10) : -1;
}

static long count_by_read(int fd, size_t piece)
{
    memset(text, 0, sizeof text);
    ssize_t got;
    for (char *end = text; (got = read(fd, end, piece)) > 0;)
        end += got;
    return count_in_text();
}

static long count_by_stream(FILE *stream)
{
    check(stream != NULL, "cannot open a stream");
    text[fread(text, 1, sizeof text - 1, stream)] = 0;
    return count_in_text();
}

static void read_file(int directory, const char *path)
{
    int fd = fortified_openat(directory, path, O_RDONLY);
    check(count_by_read(fd, 4096) == 1, path);
    int copy = dup(fd);
    close(fd);
    lseek(copy, 0, SEEK_SET);
    check(count_by_read(copy, 1) == 1, "a copy, read byte by byte, counts another thread");
    memset(text, 0, sizeof text);
    struct iovec parts[] = {{text, 50}, {text + 50, 8000}};
    check(preadv(copy, parts, 2, 0) > 0 && count_in_text() == 1, "preadv counts another thread");
    lseek(copy, 0, SEEK_SET);
    FILE *stream = fdopen(copy, "r");
    check(count_by_stream(stream) == 1, "fdopen counts another thread");
    fclose(stream);
    if (directory != AT_FDCWD)
        return;
    stream = fopen(path, "r");
    check(count_by_stream(stream) == 1, "fopen counts another thread");
    rewind(stream);
    check(count_by_stream(stream) == 1, "a stream that is read again counts another thread");
    fclose(stream);
}

static int is_thread(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static void look_at_tasks(int directory, const char *path)
{
    struct stat file;
    struct statx extended;
    int fd = openat(directory, path, O_RDONLY | O_DIRECTORY);
    check(!fstatat(directory, path, &file, 0) && file.st_nlink == 3, path);
    check(!old_fstatat(1, directory, path, &file, 0) && file.st_nlink == 3, "__fxstatat64 counts more");
    check(!fstat(fd, &file) && file.st_nlink == 3, "fstat counts more");
    check(!old_fstat(1, fd, &file) && file.st_nlink == 3, "__fxstat counts more");
    check(!statx(directory, path, 0, STATX_NLINK, &extended) && extended.stx_nlink == 3, "statx counts more");
    if (directory == AT_FDCWD) {
        check(!stat(path, &file) && file.st_nlink == 3, "stat counts more");
        check(!lstat(path, &file) && file.st_nlink == 3, "lstat counts more");
        check(!old_stat(1, path, &file) && file.st_nlink == 3, "__xstat64 counts more");
    }

    int entries = 0;
#if __GLIBC_PREREQ(2, 30)
    for (_Alignas(8) char one[40]; getdents64(fd, one, sizeof one) > 0;)
        entries++;
    check(entries == 3, "getdents64 lists more");
#endif
    DIR *listing = fdopendir(fd);
    rewinddir(listing);
    for (entries = 0; readdir(listing);)
        entries++;
    closedir(listing);
    check(entries == 3, "readdir lists more");
    struct dirent **list;
    check(scandirat(directory, path, &list, is_thread, alphasort) == 1, "scandirat lists more");
    free(list[0]);
    free(list);
}

static void ask_every_way(void)
{
    char pid[16], task[48], path[96];
    snprintf(pid, sizeof pid, "%d", getpid());
    snprintf(task, sizeof task, "self/task/%d", getpid());
    const char *const names[] = {"self", pid, "thread-self", task};
    int proc = open("/proc", O_RDONLY | O_DIRECTORY);
    for (int i = 0; i < 8; i++) {
        const char *root = i % 2 ? "" : "/proc/", *name = names[i / 2];
        int directory = i % 2 ? proc : AT_FDCWD;
        snprintf(path, sizeof path, "%s%s/stat", root, name);
        read_file(directory, path);
        snprintf(path, sizeof path, "%s%s/status", root, name);
        read_file(directory, path);
        snprintf(path, sizeof path, "%s%s/%s", root, name, i < 4 ? "task/" : "..");
        look_at_tasks(directory, path);
    }
    close(proc);
}

/* Another file that takes the number of `status` unseen must be read as it is. */
static void reuse_the_number(void)
{
    static const char other[] = "\nThreads:\t2\n";
    int ends[2], fd = open("/proc/self/status", O_RDONLY);
    check(!pipe(ends) && write(ends[1], other, strlen(other)) > 0 && !close(ends[1]), "no pipe");
    syscall(SYS_dup3, ends[0], fd, 0);
    check(count_by_read(fd, 4096) == 2, "a pipe's text was changed");
}

/* With MSG_TRUNC, recv returns the length of a message that it has not stored. */
static void reuse_the_number_for_a_socket(void)
{
    int ends[2], fd = open("/proc/self/status", O_RDONLY);
    check(!socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) && send(ends[1], text, 100, 0) == 100, "no socket");
    syscall(SYS_dup3, ends[0], fd, 0);
    check(recv(fd, NULL, 0, MSG_PEEK | MSG_TRUNC) == 100, "a message has another length");
}

/* Wherever one read ended, the next may be of the start again. */
static void start_again(void)
{
    int fd = open("/proc/self/stat", O_RDONLY);
    char expected[32], head[32];
    size_t size = (size_t)snprintf(expected, sizeof expected, "%d (" NAME ")", getpid());
    for (size_t first = 1; first < 200; first++)
        check(pread(fd, text, first, 0) > 0 && pread(fd, head, size, 0) > 0 && !memcmp(head, expected, size),
              "the pid or the name was changed");
    close(fd);
}

static void *count_two(void *stream)
{
    check(count_by_stream(stream) >= 2, "a thread of its own was not counted");
    return NULL;
}

int main(void)
{
    prctl(PR_SET_NAME, NAME);
    ask_every_way();
    start_again();
    reuse_the_number();
    reuse_the_number_for_a_socket();
    pid_t child = fork();
    if (!child) {
        ask_every_way();
        _exit(0);
    }
    check(exit_code(child) == 0, "the child counted another thread");
    pthread_join(start(count_two, fopen("/proc/self/stat", "r")), NULL);
    puts("ok");
}
