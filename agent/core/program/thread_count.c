#include "agent/core/program/thread_count.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "agent/core/base/text.h"
#include "agent/core/program/callback_thread.h"

static bool program_is_alone(void)
{
    return sw_agent_on() && sw_threads_living() <= 1;
}

static unsigned hidden_threads(void)
{
    if (!program_is_alone() || !sw_in_own_process())
        return 0;
    return (unsigned)(sw_agent.watcher_tid != 0) + (sw_callback_thread_tid() != 0);
}

static bool find_in_proc(int directory, const char *path, struct stat *file)
{
    return SW_SYSCALL(newfstatat, directory, path, file, AT_EMPTY_PATH) == 0 &&
           sw_may_be_in_proc((uint64_t)file->st_size, (uint64_t)file->st_blksize);
}

/* Whether `route`, from the directory that the first `length` bytes of `path` name, leads to `file`. A route
 * by way of `self` holds wherever /proc is mounted, after chroot, and in a new namespace of pids. */
static bool leads_to(int directory, const char *path, size_t length, const char *route,
                     const struct stat *file)
{
    char whole[256];
    if (length + 1 + strlen(route) >= sizeof whole)
        return false;
    char *end = mempcpy(whole, path, length);
    if (length)
        *end++ = '/';
    stpcpy(end, route);
    struct stat found = {0};
    return find_in_proc(directory, whole, &found) && found.st_dev == file->st_dev &&
           found.st_ino == file->st_ino;
}

unsigned sw_hidden_links(int directory, const char *path, uint64_t device, uint64_t inode)
{
    unsigned hidden = hidden_threads();
    path = path ? path : "";
    return hidden && leads_to(directory, path, strlen(path), "../../self/task",
                              &(struct stat){.st_dev = device, .st_ino = inode})
               ? hidden
               : 0;
}

bool sw_names_agent_thread(const char *name)
{
    if (*name < '1' || *name > '9' || !program_is_alone())
        return false;
    uint64_t tid = sw_take_number(&name, 10);
    return !*name && (tid == (uint64_t)sw_agent.watcher_tid || tid == (uint64_t)sw_callback_thread_tid());
}

bool sw_hides_threads_in(int directory, const char *path)
{
    struct stat file = {0};
    return program_is_alone() && find_in_proc(directory, path, &file) &&
           sw_hidden_links(directory, path, file.st_dev, file.st_ino);
}

static bool skip(const char **text, const char *prefix)
{
    bool found = strncmp(*text, prefix, strlen(prefix)) == 0;
    *text += found ? strlen(prefix) : 0;
    return found;
}

/* The usual paths are told by their text, so that a program that polls makes no further system call. */
static bool is_own(int fd, int directory, const char *path, const char *name, enum sw_count_format format)
{
    const char *rest = path;
    if (skip(&rest, "/proc/") && !strstr(rest, "..")) {
        if (skip(&rest, "self/") || skip(&rest, "thread-self/"))
            return true;
        if (rest == name || (*rest >= '1' && *rest <= '9'))
            return sw_take_number(&rest, 10) == (uint64_t)sw_agent.pid;
    }
    struct stat file = {0};
    size_t length = (size_t)(name - path);
    bool is_stat = format == SW_COUNT_STAT;
    return find_in_proc(fd, "", &file) &&
           (leads_to(directory, path, length, is_stat ? "../self/stat" : "../self/status", &file) ||
            leads_to(directory, path, length,
                     is_stat ? "../../../thread-self/stat" : "../../../thread-self/status", &file));
}

void sw_thread_count_opened(int fd, int directory, const char *path)
{
    if (fd < 0 || !path)
        return;
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    if (name[0] != 's' || name[1] != 't' || !program_is_alone() || sw_self == &sw_ignored_thread ||
        sw_vfork_child_is_sandboxed)
        return;
    enum sw_count_format format = strcmp(name, "stat") == 0     ? SW_COUNT_STAT
                                  : strcmp(name, "status") == 0 ? SW_COUNT_STATUS
                                                                : SW_COUNT_NONE;
    if (format && is_own(fd, directory, path, name, format))
        sw_count_file_set(fd, format);
}

void sw_thread_count_correct(int fd, void *text, size_t size)
{
    /* The watcher's descriptors have the same numbers as the program's. */
    if (!program_is_alone() || sw_self == &sw_ignored_thread)
        return;
    char *count = sw_count_file_scan(&sw_count_files[fd], text, size);
    int hidden = count ? (int)hidden_threads() : 0;
    if (!hidden || *count - hidden < '1')
        return;
    /* A raw system call may have given the number to another file. */
    struct stat file = {0};
    if (find_in_proc(fd, "", &file))
        *count = (char)(*count - hidden);
    else
        sw_count_file_forget(fd);
}
