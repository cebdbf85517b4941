#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "agent/core/base/sandbox.h"
#include "agent/core/calls/panic_text.h"
#include "agent/core/glibc/direct.h"
#include "hooks/call.h"
#include "hooks/descriptors.h"
#include "hooks/thread_count.h"

SW_INLINE void count(struct sw_thread *self, uint64_t *bytes, ssize_t result)
{
    self->totals.io_calls++;
    *bytes += result > 0 ? (uint64_t)result : 0;
}

static void count_refusal(struct sw_thread *self, enum sw_wait_kind kind)
{
    int error = errno;
    if (error != EMFILE && error != ENFILE && error != ENOMEM && error != ENOBUFS && error != ENOSPC)
        return;
    SW_POKE(self->refusals.error, error);
    SW_POKE(self->refusals.kind, kind);
    SW_POKE(self->refusals.count, self->refusals.count + 1);
}

SW_INLINE void count_text(struct sw_thread *self, int fd, const void *from, ssize_t result)
{
    count(self, &self->totals.write_bytes, result);
    if (SW_UNLIKELY(fd == STDERR_FILENO) && result > 0)
        sw_panic_text_take(self, from, (size_t)result);
}

static void opened(struct sw_thread *self, int fd, int directory, const char *path, struct sw_caller caller)
{
    self->totals.io_calls++;
    if (fd >= 0 && path) {
        sw_file_opened(self, fd, path, caller);
        sw_thread_count_opened(fd, directory, path);
    } else if (fd >= 0) {
        sw_descriptor_opened(fd, caller);
        sw_io_target_reset(fd, SW_HINT_ACCEPTED);
    } else {
        count_refusal(self, path ? SW_WAIT_OPEN : SW_WAIT_ACCEPT);
    }
}

/* `peer` is NULL unless the call succeeded. No table of the kernel's names a Unix socket's peer, so it is
 * learned before the first read, which may block. */
static void connected(struct sw_thread *self, int fd, const struct sockaddr *peer)
{
    self->totals.io_calls++;
    sw_io_target_reset(fd, 0);
    if (peer && peer->sa_family == AF_UNIX && sw_agent_on() && !sw_vfork_child_is_sandboxed)
        sw_io_target_learn(fd, 1, self->io.random);
}

/* Only a call that succeeded has shown that its parts can be read. */
static uint64_t size_of_parts(const struct iovec *parts, size_t n)
{
    uint64_t size = 0;
    for (size_t i = 0; i < n; i++)
        size += parts[i].iov_len;
    return size;
}
#define OF_PARTS(parts, n) (result >= 0 ? size_of_parts(parts, (size_t)(n)) : 0)

#define CORRECTS sw_count_format_of(fd)
#define CORRECT sw_thread_count_read(fd, to, result)

SW_INLINE void correct_parts(int fd, const struct iovec *part, ssize_t left)
{
    for (; SW_UNLIKELY(sw_count_format_of(fd)) && left > 0; left -= (ssize_t)part++->iov_len)
        sw_thread_count_correct(fd, part->iov_base, SW_MIN(part->iov_len, (size_t)left));
}

/* `size` is 0 where it would take a loop to find. `asked` is evaluated only for a call that is recorded. */
#define READS_BY(short_call, id, name, parameters, arguments, size, asked, corrects, correct) \
    SW_TRANSFER_HOOK(name, parameters, arguments, SW_WAIT_READ, size, id, asked, short_call,  \
                     count(self, &self->totals.read_bytes, result), corrects, correct)
#define WRITES_BY(short_call, id, name, parameters, arguments, size, asked)                   \
    SW_TRANSFER_HOOK(name, parameters, arguments, SW_WAIT_WRITE, size, id, asked, short_call, \
                     count(self, &self->totals.write_bytes, result), false, (void)0)
#define PRINTS_BY(short_call, id, name, parameters, arguments)                               \
    SW_TRANSFER_HOOK(name, parameters, arguments, SW_WAIT_WRITE, size, id, size, short_call, \
                     count_text(self, fd, from, result), false, (void)0)
#define READS(id, name, parameters, arguments)                                                         \
    READS_BY(SW_FORWARD_KNOWN(name, arguments), id, name, parameters, arguments, size, size, CORRECTS, \
             CORRECT)
/* /proc has no sockets, and with MSG_TRUNC the result can exceed the buffer. */
#define RECEIVES(id, name, parameters, arguments) \
    READS_BY(SW_FORWARD_KNOWN(name, arguments), id, name, parameters, arguments, size, size, false, (void)0)
#define WRITES(id, name, parameters, arguments) \
    WRITES_BY(SW_FORWARD_KNOWN(name, arguments), id, name, parameters, arguments, size, size)
#define SCATTERS(id, name, parameters, arguments)                                                       \
    READS_BY(SW_FORWARD_KNOWN(name, arguments), id, name, parameters, arguments, 0, OF_PARTS(parts, n), \
             CORRECTS, correct_parts(fd, parts, result))
#define GATHERS(id, name, parameters, arguments) \
    WRITES_BY(SW_FORWARD_KNOWN(name, arguments), id, name, parameters, arguments, 0, OF_PARTS(parts, n))
#define OF_MESSAGE OF_PARTS(message->msg_iov, message->msg_iovlen)
#define DIRECTLY(name, bytes) \
    (SW_CAN_CALL_DIRECTLY() ? SW_CALL_DIRECTLY(name, fd, bytes, size) : SW_NEXT_KNOWN(name)(fd, bytes, size))
#define CONNECTS(id, name, parameters, arguments)                                   \
    SW_IO_HOOK(int, name, parameters, arguments, SW_WAIT_CONNECT, fd, -1, peer, id, \
               (.peer = peer, .bytes = peer_size), connected(self, fd, result ? NULL : peer))
#define SYNCS(id, name, parameters, arguments) \
    SW_IO_HOOK(int, name, parameters, arguments, SW_WAIT_SYNC, fd, fd, 0, id, (), self->totals.io_calls++)

/* Waiting for a client is never slow, so it is timed only to be recorded. */
#define ACCEPTS(id, name, parameters, arguments)                                                        \
    SW_HOOK(int, name, parameters)                                                                      \
    {                                                                                                   \
        struct sw_thread *self = sw_thread_current();                                                   \
        if (SW_UNLIKELY(!self))                                                                         \
            return SW_FORWARD(name, arguments);                                                         \
        struct sw_io_call call = {0};                                                                   \
        SW_LOGGED_CALL(int, name, arguments, SW_WAIT_ACCEPT, fd, 0, id, (), sw_call_end(self, &outer)); \
        opened(self, result, -1, NULL, SW_CALLER());                                                    \
        return result;                                                                                  \
    }

/* The mode is passed on whether or not it was given, which on this ABI is the same as passing on "...". */
#define OPENS(id, name, parameters, arguments, directory, flags)                        \
    SW_IO_HOOK(int, name, parameters, arguments, SW_WAIT_OPEN, path, -1, flags, id, (), \
               opened(self, result, directory, path, SW_CALLER()))

/* openat2's flags are the first member of what `how` points to. */
static uint64_t flags_of(const void *how)
{
    uint64_t flags = 0;
    if (sw_agent_on() && !sw_vfork_child_is_sandboxed)
        sw_copy_checked(&flags, (uintptr_t)how, sizeof flags);
    return flags;
}

// clang-format off
READS_BY(DIRECTLY(read, to), READ, read, (int fd, void *to, size_t size), (fd, to, size), size, size, CORRECTS, CORRECT)
READS(READ,        __read_chk,     (int fd, void *to, size_t size, size_t room), (fd, to, size, room))
READS(PREAD,       pread,          (int fd, void *to, size_t size, off_t at), (fd, to, size, at))
READS(PREAD,       pread64,        (int fd, void *to, size_t size, off_t at), (fd, to, size, at))
READS(PREAD,       __pread_chk,    (int fd, void *to, size_t size, off_t at, size_t room), (fd, to, size, at, room))
READS(PREAD,       __pread64_chk,  (int fd, void *to, size_t size, off_t at, size_t room), (fd, to, size, at, room))
SCATTERS(READV,    readv,          (int fd, const struct iovec *parts, int n), (fd, parts, n))
SCATTERS(PREADV,   preadv,         (int fd, const struct iovec *parts, int n, off_t at), (fd, parts, n, at))
SCATTERS(PREADV,   preadv64,       (int fd, const struct iovec *parts, int n, off_t at), (fd, parts, n, at))
SCATTERS(PREADV,   preadv2,        (int fd, const struct iovec *parts, int n, off_t at, int flags), (fd, parts, n, at, flags))
SCATTERS(PREADV,   preadv64v2,     (int fd, const struct iovec *parts, int n, off_t at, int flags), (fd, parts, n, at, flags))
RECEIVES(RECV,     recv,           (int fd, void *to, size_t size, int flags), (fd, to, size, flags))
RECEIVES(RECV,     __recv_chk,     (int fd, void *to, size_t size, size_t room, int flags), (fd, to, size, room, flags))
RECEIVES(RECVFROM, recvfrom,       (int fd, void *to, size_t size, int flags, void *peer, socklen_t *peer_size), (fd, to, size, flags, peer, peer_size))
RECEIVES(RECVFROM, __recvfrom_chk, (int fd, void *to, size_t size, size_t room, int flags, void *peer, socklen_t *peer_size), (fd, to, size, room, flags, peer, peer_size))

PRINTS_BY(DIRECTLY(write, from), WRITE, write, (int fd, const void *from, size_t size), (fd, from, size))
WRITES(PWRITE,     pwrite,         (int fd, const void *from, size_t size, off_t at), (fd, from, size, at))
WRITES(PWRITE,     pwrite64,       (int fd, const void *from, size_t size, off_t at), (fd, from, size, at))
GATHERS(WRITEV,    writev,         (int fd, const struct iovec *parts, int n), (fd, parts, n))
GATHERS(PWRITEV,   pwritev,        (int fd, const struct iovec *parts, int n, off_t at), (fd, parts, n, at))
GATHERS(PWRITEV,   pwritev64,      (int fd, const struct iovec *parts, int n, off_t at), (fd, parts, n, at))
GATHERS(PWRITEV,   pwritev2,       (int fd, const struct iovec *parts, int n, off_t at, int flags), (fd, parts, n, at, flags))
GATHERS(PWRITEV,   pwritev64v2,    (int fd, const struct iovec *parts, int n, off_t at, int flags), (fd, parts, n, at, flags))
WRITES(SEND,       send,           (int fd, const void *from, size_t size, int flags), (fd, from, size, flags))
WRITES(SENDTO,     sendto,         (int fd, const void *from, size_t size, int flags, const void *peer, socklen_t peer_size), (fd, from, size, flags, peer, peer_size))
WRITES_BY(SW_FORWARD_KNOWN(sendmsg, (fd, message, flags)), SENDMSG, sendmsg, (int fd, const struct msghdr *message, int flags), (fd, message, flags), 0, OF_MESSAGE)
WRITES(SENDFILE,   sendfile,       (int fd, int from, off_t *at, size_t size), (fd, from, at, size))
WRITES(SENDFILE,   sendfile64,     (int fd, int from, off_t *at, size_t size), (fd, from, at, size))

OPENS(OPEN,        open,           (const char *path, int flags, mode_t mode), (path, flags, mode), AT_FDCWD, flags)
OPENS(OPEN,        open64,         (const char *path, int flags, mode_t mode), (path, flags, mode), AT_FDCWD, flags)
OPENS(OPENAT,      openat,         (int directory, const char *path, int flags, mode_t mode), (directory, path, flags, mode), directory, flags)
OPENS(OPENAT,      openat64,       (int directory, const char *path, int flags, mode_t mode), (directory, path, flags, mode), directory, flags)
OPENS(OPEN,        __open_2,       (const char *path, int flags), (path, flags), AT_FDCWD, flags)
OPENS(OPEN,        __open64_2,     (const char *path, int flags), (path, flags), AT_FDCWD, flags)
OPENS(OPENAT,      __openat_2,     (int directory, const char *path, int flags), (directory, path, flags), directory, flags)
OPENS(OPENAT,      __openat64_2,   (int directory, const char *path, int flags), (directory, path, flags), directory, flags)
OPENS(OPENAT,      openat2,        (int directory, const char *path, const void *how, size_t size), (directory, path, how, size), directory, flags_of(how))
OPENS(CREAT,       creat,          (const char *path, mode_t mode), (path, mode), AT_FDCWD, O_WRONLY)
OPENS(CREAT,       creat64,        (const char *path, mode_t mode), (path, mode), AT_FDCWD, O_WRONLY)

SYNCS(FSYNC,       fsync,          (int fd), (fd))
SYNCS(FDATASYNC,   fdatasync,      (int fd), (fd))
CONNECTS(CONNECT,  connect,        (int fd, const void *peer, socklen_t peer_size), (fd, peer, peer_size))
ACCEPTS(ACCEPT,    accept,         (int fd, void *peer, socklen_t *peer_size), (fd, peer, peer_size))
ACCEPTS(ACCEPT,    accept4,        (int fd, void *peer, socklen_t *peer_size, int flags), (fd, peer, peer_size, flags))
// clang-format on

SW_HOOK(ssize_t, recvmsg, (int fd, struct msghdr *message, int flags))
{
    SW_IO_BODY(ssize_t, recvmsg, (fd, message, flags), SW_WAIT_READ, fd, fd, 0, RECVMSG,
               (.bytes = OF_MESSAGE), {
                   count(self, &self->totals.read_bytes, result);
                   if (result >= 0 && message->msg_controllen)
                       sw_descriptors_received(message, SW_CALLER());
               });
}

SW_HOOK(int, close, (int fd))
{
    uint32_t target = SW_UNLIKELY(sw_profiling(SW_EVENT_IO)) ? sw_io_target_known(fd) : SW_OTHER_TARGETS;
    sw_descriptor_closing(fd);
    SW_IO_BODY(int, close, (fd), SW_WAIT_CLOSE, fd, -1, 0, CLOSE, (.target = target),
               self->totals.io_calls++);
}
