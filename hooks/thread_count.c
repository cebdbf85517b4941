/* The calls by which a program counts its threads in /proc, apart from opening and reading. */
#include "hooks/thread_count.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "agent/core/base/notes.h"
#include "agent/core/glibc/direct.h"
#include "agent/core/glibc/stream_reads.h"
#include "hooks/hook.h"

void sw_thread_count_streamed(int fd, const char *path)
{
    sw_thread_count_opened(fd, AT_FDCWD, path);
    if (sw_count_format_of(fd) && sw_in_own_process() && !sw_observe_stream_reads(sw_thread_count_read))
        sw_note(SW_NOTE_FEATURE_OFF, "the agent's thread is counted in what the program reads from /proc "
                                     "through stdio, because stdio's reads cannot be followed");
}

/* `task` has two links, and one more for each thread. */
SW_INLINE bool may_count_threads(unsigned mode, uint64_t links, uint64_t size, uint64_t block_size)
{
    return SW_UNLIKELY(sw_may_be_in_proc(size, block_size)) && S_ISDIR(mode) && links > 3;
}

/* glibc before 2.33 exports only the forms that take a version, and later ones hide those from dlsym. `raw`
 * is the system call that stands in for a missing form. */
#define STATS(name, parameters, arguments, raw, directory, path)                                  \
    SW_HOOK(int, name, parameters)                                                                \
    {                                                                                             \
        int result = SW_NEXT(name) ? SW_FORWARD_KNOWN(name, arguments) : (int)sw_with_errno(raw); \
        if (!result && may_count_threads(file->st_mode, file->st_nlink, (uint64_t)file->st_size,  \
                                         (uint64_t)file->st_blksize))                             \
            file->st_nlink -= sw_hidden_links(directory, path, file->st_dev, file->st_ino);       \
        return result;                                                                            \
    }
#define STATS_PATH(name, old_name, flags)                                                      \
    STATS(name, (const char *path, struct stat *file), (path, file),                           \
          SW_SYSCALL(newfstatat, AT_FDCWD, path, file, flags), AT_FDCWD, path)                 \
    STATS(old_name, (int version, const char *path, struct stat *file), (version, path, file), \
          SW_SYSCALL(newfstatat, AT_FDCWD, path, file, flags), AT_FDCWD, path)
#define STATS_DESCRIPTOR(name, old_name)                                                      \
    STATS(name, (int fd, struct stat *file), (fd, file), SW_SYSCALL(fstat, fd, file), fd, "") \
    STATS(old_name, (int version, int fd, struct stat *file), (version, fd, file),            \
          SW_SYSCALL(fstat, fd, file), fd, "")
#define STATS_AT(name, old_name)                                                                   \
    STATS(name, (int fd, const char *path, struct stat *file, int flags), (fd, path, file, flags), \
          SW_SYSCALL(newfstatat, fd, path, file, flags), fd, path)                                 \
    STATS(old_name, (int version, int fd, const char *path, struct stat *file, int flags),         \
          (version, fd, path, file, flags), SW_SYSCALL(newfstatat, fd, path, file, flags), fd, path)

STATS_PATH(stat, __xstat, 0)
STATS_PATH(stat64, __xstat64, 0)
STATS_PATH(lstat, __lxstat, AT_SYMLINK_NOFOLLOW)
STATS_PATH(lstat64, __lxstat64, AT_SYMLINK_NOFOLLOW)
STATS_DESCRIPTOR(fstat, __fxstat)
STATS_DESCRIPTOR(fstat64, __fxstat64)
STATS_AT(fstatat, __fxstatat)
STATS_AT(fstatat64, __fxstatat64)

SW_HOOK(int, statx, (int directory, const char *path, int flags, unsigned mask, struct statx *file))
{
    int result = SW_NEXT(statx)(directory, path, flags, mask, file);
    if (!result && may_count_threads(file->stx_mode, file->stx_nlink, file->stx_size, file->stx_blksize)) {
        uint64_t device = makedev(file->stx_dev_major, file->stx_dev_minor);
        file->stx_nlink -= sw_hidden_links(directory, path, device, file->stx_ino);
    }
    return result;
}

SW_REAL_SLOT(dirfd);

SW_INLINE bool may_be_hidden(const struct dirent *entry)
{
    return entry->d_type == DT_DIR && entry->d_name[0] <= '9' && sw_names_agent_thread(entry->d_name);
}

SW_INLINE bool is_hidden(DIR *directory, const struct dirent *entry)
{
    return entry && SW_UNLIKELY(may_be_hidden(entry)) &&
           sw_hides_threads_in(((__typeof__(dirfd) *)sw_real_function(&sw_real_dirfd))(directory), "");
}

#define LISTS(name, reentrant_name)                                                               \
    SW_HOOK(struct dirent *, name, (DIR * directory))                                             \
    {                                                                                             \
        struct dirent *entry;                                                                     \
        do                                                                                        \
            entry = SW_NEXT(name)(directory);                                                     \
        while (is_hidden(directory, entry));                                                      \
        return entry;                                                                             \
    }                                                                                             \
    SW_HOOK(int, reentrant_name, (DIR * directory, struct dirent * room, struct dirent * *entry)) \
    {                                                                                             \
        int error;                                                                                \
        do                                                                                        \
            error = SW_NEXT(reentrant_name)(directory, room, entry);                              \
        while (!error && is_hidden(directory, *entry));                                           \
        return error;                                                                             \
    }

LISTS(readdir, readdir_r)
LISTS(readdir64, readdir64_r)

static size_t drop_hidden_entries(int fd, char *entries, size_t size)
{
    for (size_t at = 0; at < size;) {
        const struct dirent *entry = (const void *)(entries + at);
        size_t length = entry->d_reclen;
        if (may_be_hidden(entry) && sw_hides_threads_in(fd, "")) {
            size -= length;
            memmove(entries + at, entries + at + length, size - at);
        } else {
            at += length;
        }
    }
    return size;
}

SW_HOOK(ssize_t, getdents64, (int fd, void *entries, size_t room))
{
    for (;;) {
        ssize_t result = SW_NEXT(getdents64) ? SW_NEXT_KNOWN(getdents64)(fd, entries, room)
                                             : sw_with_errno(SW_SYSCALL(getdents64, fd, entries, room));
        if (result <= 0 || (result = (ssize_t)drop_hidden_entries(fd, entries, (size_t)result)))
            return result;
    }
}

typedef int entry_filter(const struct dirent *);
static __thread entry_filter *programs_filter;

static int is_shown(const struct dirent *entry)
{
    return !may_be_hidden(entry) && (!programs_filter || programs_filter(entry));
}

/* The program's filter may itself scan a directory. */
#define SCANS(name, parameters, arguments, directory) \
    SW_HOOK(int, name, parameters)                    \
    {                                                 \
        if (!sw_hides_threads_in(directory, path))    \
            return SW_FORWARD(name, arguments);       \
        entry_filter *outer = programs_filter;        \
        programs_filter = filter;                     \
        filter = is_shown;                            \
        int result = SW_FORWARD(name, arguments);     \
        programs_filter = outer;                      \
        return result;                                \
    }

// clang-format off
SCANS(scandir,     (const char *path, void *list, entry_filter *filter, void *order), (path, list, filter, order), AT_FDCWD)
SCANS(scandir64,   (const char *path, void *list, entry_filter *filter, void *order), (path, list, filter, order), AT_FDCWD)
SCANS(scandirat,   (int fd, const char *path, void *list, entry_filter *filter, void *order), (fd, path, list, filter, order), fd)
SCANS(scandirat64, (int fd, const char *path, void *list, entry_filter *filter, void *order), (fd, path, list, filter, order), fd)
// clang-format on
