/* What makes and closes descriptors, apart from the calls in io.c. libc's own calls of open and close reach
 * no hook, so each of its functions that leaves a descriptor open needs one. */
#include "hooks/descriptors.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "agent/core/threads/timer.h"
#include "hooks/hook.h"
#include "hooks/thread_count.h"

SW_REAL_SLOT(fileno);
SW_REAL_SLOT(dirfd);

static int number_of(struct sw_real *getter, void *object)
{
    int saved_errno = errno;
    int fd = object ? ((int (*)(void *))sw_real_function(getter))(object) : -1;
    errno = saved_errno;
    return fd;
}
#define OF_STREAM(stream) number_of(&sw_real_fileno, stream)
#define OF_DIRECTORY(directory) number_of(&sw_real_dirfd, directory)

static void opened_pair(int first, int second, struct sw_caller caller)
{
    sw_descriptor_opened(first, caller);
    sw_descriptor_opened(second, caller);
}

static void opened_stream(int fd, const char *path, struct sw_caller caller)
{
    sw_descriptor_opened(fd, caller);
    sw_thread_count_streamed(fd, path);
}

static void copied(int fd, int copy, struct sw_caller caller)
{
    sw_descriptor_opened(copy, caller);
    if (sw_count_format_of(fd) && sw_self != &sw_ignored_thread && sw_in_own_process())
        sw_count_file_set(copy, sw_count_format_of(fd));
}

#define AROUND(type, name, parameters, arguments, before, afterwards) \
    SW_HOOK(type, name, parameters)                                   \
    {                                                                 \
        before;                                                       \
        type result = SW_FORWARD(name, arguments);                    \
        afterwards;                                                   \
        return result;                                                \
    }
#define OPENED(fd) sw_descriptor_opened(fd, SW_CALLER())
#define COPIED copied(fd, result, SW_CALLER())
#define OPENED_STREAM opened_stream(OF_STREAM(result), path, SW_CALLER())
#define MAKES(name, parameters, arguments) AROUND(int, name, parameters, arguments, , OPENED(result))
#define MAKES_STREAM(name, parameters, arguments) \
    AROUND(FILE *, name, parameters, arguments, , OPENED(OF_STREAM(result)))
#define MAKES_PAIR(name, parameters, arguments, first, second) \
    AROUND(int, name, parameters, arguments, , if (!result) opened_pair(first, second, SW_CALLER()))
#define CLOSES_STREAM(name) \
    AROUND(int, name, (FILE * stream), (stream), sw_descriptor_closing(OF_STREAM(stream)), )
#define REOPENS(name)                                                                              \
    AROUND(FILE *, name, (const char *path, const char *mode, FILE *stream), (path, mode, stream), \
           sw_descriptor_closing(OF_STREAM(stream)), OPENED_STREAM)

/* The last argument is passed on whether or not it was given, as for open. */
#define CONTROLS(name)                                                                 \
    AROUND(int, name, (int fd, int command, long argument), (fd, command, argument), , \
           if (command == F_DUPFD || command == F_DUPFD_CLOEXEC) COPIED)

// clang-format off
MAKES(socket,            (int domain, int type, int protocol), (domain, type, protocol))
MAKES(eventfd,           (unsigned count, int flags), (count, flags))
MAKES(timerfd_create,    (int clock, int flags), (clock, flags))
MAKES(epoll_create,      (int size), (size))
MAKES(epoll_create1,     (int flags), (flags))
MAKES(inotify_init,      (void), ())
MAKES(inotify_init1,     (int flags), (flags))
MAKES(fanotify_init,     (unsigned flags, unsigned file_flags), (flags, file_flags))
MAKES(memfd_create,      (const char *name, unsigned flags), (name, flags))
MAKES(shm_open,          (const char *name, int flags, mode_t mode), (name, flags, mode))
MAKES(mq_open,           (const char *name, int flags, mode_t mode, void *attributes), (name, flags, mode, attributes))
MAKES(posix_openpt,      (int flags), (flags))
MAKES(open_by_handle_at, (int mount, void *handle, int flags), (mount, handle, flags))
MAKES(mkstemp,           (char *pattern), (pattern))
MAKES(mkstemp64,         (char *pattern), (pattern))
MAKES(mkostemp,          (char *pattern, int flags), (pattern, flags))
MAKES(mkostemp64,        (char *pattern, int flags), (pattern, flags))
MAKES(mkstemps,          (char *pattern, int suffix), (pattern, suffix))
MAKES(mkstemps64,        (char *pattern, int suffix), (pattern, suffix))
MAKES(mkostemps,         (char *pattern, int suffix, int flags), (pattern, suffix, flags))
MAKES(mkostemps64,       (char *pattern, int suffix, int flags), (pattern, suffix, flags))

MAKES_STREAM(setmntent,  (const char *path, const char *mode), (path, mode))
MAKES_STREAM(popen,      (const char *command, const char *mode), (command, mode))
MAKES_STREAM(tmpfile,    (void), ())
MAKES_STREAM(tmpfile64,  (void), ())

MAKES_PAIR(pipe,         (int fds[2]), (fds), fds[0], fds[1])
MAKES_PAIR(socketpair,   (int domain, int type, int protocol, int fds[2]), (domain, type, protocol, fds), fds[0], fds[1])
MAKES_PAIR(openpty,      (int *near, int *far, char *name, const void *modes, const void *size), (near, far, name, modes, size), *near, *far)

CONTROLS(fcntl)
CONTROLS(fcntl64)
REOPENS(freopen)
REOPENS(freopen64)
CLOSES_STREAM(fclose)
CLOSES_STREAM(pclose)
CLOSES_STREAM(endmntent)

AROUND(FILE *, fopen,      (const char *path, const char *mode), (path, mode), , OPENED_STREAM)
AROUND(FILE *, fopen64,    (const char *path, const char *mode), (path, mode), , OPENED_STREAM)
AROUND(FILE *, fdopen,     (int fd, const char *mode), (fd, mode), , sw_thread_count_streamed(fd, NULL))
AROUND(int,   dup,         (int fd), (fd), , COPIED)
AROUND(int,   dup2,        (int fd, int to), (fd, to), , if (fd != to) COPIED)
AROUND(int,   dup3,        (int fd, int to, int flags), (fd, to, flags), , COPIED)
AROUND(int,   signalfd,    (int fd, const void *mask, int flags), (fd, mask, flags), sw_timers_yield_if_in(mask), if (fd == -1) OPENED(result))
AROUND(DIR *, opendir,     (const char *path), (path), , OPENED(OF_DIRECTORY(result)))
AROUND(int,   closedir,    (DIR *directory), (directory), sw_descriptor_closing(OF_DIRECTORY(directory)), )
AROUND(int,   mq_close,    (int fd), (fd), sw_descriptor_closing(fd), )
AROUND(int,   close_range, (unsigned first, unsigned last, unsigned flags), (first, last, flags), sw_descriptors_closing(first, last, flags), )
// clang-format on

SW_HOOK(void, closefrom, (int first))
{
    sw_descriptors_closing((unsigned)SW_MAX(first, 0), UINT_MAX, 0);
    SW_NEXT(closefrom)(first);
}

void sw_descriptors_received(const struct msghdr *message, struct sw_caller caller)
{
    const char *control = message->msg_control;
    for (size_t at = 0; control && at + sizeof(struct cmsghdr) <= message->msg_controllen;) {
        const struct cmsghdr *part = (const void *)(control + at);
        if (part->cmsg_len < sizeof *part || part->cmsg_len > message->msg_controllen - at)
            return;
        const int *fds = (const void *)(part + 1);
        if (part->cmsg_level == SOL_SOCKET && part->cmsg_type == SCM_RIGHTS)
            for (size_t i = 0; i < (part->cmsg_len - sizeof *part) / sizeof *fds; i++)
                sw_descriptor_opened(fds[i], caller);
        at += CMSG_ALIGN(part->cmsg_len);
    }
}

SW_HOOK(int, recvmmsg, (int fd, struct mmsghdr *messages, unsigned n, int flags, struct timespec *timeout))
{
    int result = SW_NEXT(recvmmsg)(fd, messages, n, flags, timeout);
    for (int i = 0; i < result; i++)
        sw_descriptors_received(&messages[i].msg_hdr, SW_CALLER());
    return result;
}

/* libunwind makes a pipe when it is first used, and would read and write those numbers in the program's table
 * if the program came to use the same copy of it. It does not need one for what the watcher asks. */
SW_HOOK(int, pipe2, (int fds[2], int flags))
{
    if (sw_agent_on() && sw_is_watcher()) {
        errno = EMFILE;
        return -1;
    }
    int result = SW_NEXT(pipe2)(fds, flags);
    if (!result)
        opened_pair(fds[0], fds[1], SW_CALLER());
    return result;
}
