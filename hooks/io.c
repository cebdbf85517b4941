#include <fcntl.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "agent/core/direct_x86_64.h"
#include "hooks/call.h"
#include "hooks/descriptors.h"

SW_INLINE void count(struct sw_thread *self, uint64_t *bytes, ssize_t result)
{
    self->totals.io_calls++;
    *bytes += result > 0 ? (uint64_t)result : 0;
}

static void opened(struct sw_thread *self, int fd, const char *path, struct sw_caller caller)
{
    self->totals.io_calls++;
    if (fd >= 0 && path) {
        sw_file_opened(self, fd, path, caller);
    } else if (fd >= 0) {
        sw_descriptor_opened(fd, caller);
        sw_io_target_reset(fd, SW_HINT_ACCEPTED);
    }
}

/* `size` is 0 where it would take a loop to find. */
#define READS_BY(short_call, name, parameters, arguments, size)                   \
    SW_TRANSFER_HOOK(name, parameters, arguments, SW_WAIT_READ, size, short_call, \
                     count(self, &self->totals.read_bytes, result))
#define WRITES_BY(short_call, name, parameters, arguments, size)                   \
    SW_TRANSFER_HOOK(name, parameters, arguments, SW_WAIT_WRITE, size, short_call, \
                     count(self, &self->totals.write_bytes, result))
#define READS(name, parameters, arguments, size) \
    READS_BY(SW_FORWARD_KNOWN(name, arguments), name, parameters, arguments, size)
#define WRITES(name, parameters, arguments, size) \
    WRITES_BY(SW_FORWARD_KNOWN(name, arguments), name, parameters, arguments, size)
#define DIRECTLY(name, bytes) \
    (SW_CAN_CALL_DIRECTLY() ? SW_CALL_DIRECTLY(name, fd, bytes, size) : SW_NEXT_KNOWN(name)(fd, bytes, size))
#define CONNECTS(name, parameters, arguments)                                   \
    SW_IO_HOOK(int, name, parameters, arguments, SW_WAIT_CONNECT, fd, -1, peer, \
               (self->totals.io_calls++, sw_io_target_reset(fd, 0)))
#define SYNCS(name, parameters, arguments) \
    SW_IO_HOOK(int, name, parameters, arguments, SW_WAIT_SYNC, fd, fd, 0, self->totals.io_calls++)

#define ACCEPTS(name, parameters, arguments)                           \
    SW_CALL_HOOK(int, name, parameters, arguments, SW_WAIT_ACCEPT, fd, \
                 opened(self, result, NULL, SW_CALLER()))

/* The mode is passed on whether or not it was given, which on this ABI is the same as passing on "...". */
#define OPENS(name, parameters, arguments, flags)                               \
    SW_IO_HOOK(int, name, parameters, arguments, SW_WAIT_OPEN, path, -1, flags, \
               opened(self, result, path, SW_CALLER()))

// clang-format off
READS_BY(DIRECTLY(read, to), read, (int fd, void *to, size_t size), (fd, to, size), size)
READS(__read_chk,     (int fd, void *to, size_t size, size_t room), (fd, to, size, room), size)
READS(pread,          (int fd, void *to, size_t size, off_t at), (fd, to, size, at), size)
READS(pread64,        (int fd, void *to, size_t size, off_t at), (fd, to, size, at), size)
READS(__pread_chk,    (int fd, void *to, size_t size, off_t at, size_t room), (fd, to, size, at, room), size)
READS(__pread64_chk,  (int fd, void *to, size_t size, off_t at, size_t room), (fd, to, size, at, room), size)
READS(readv,          (int fd, const struct iovec *parts, int n), (fd, parts, n), 0)
READS(preadv,         (int fd, const struct iovec *parts, int n, off_t at), (fd, parts, n, at), 0)
READS(preadv64,       (int fd, const struct iovec *parts, int n, off_t at), (fd, parts, n, at), 0)
READS(preadv2,        (int fd, const struct iovec *parts, int n, off_t at, int flags), (fd, parts, n, at, flags), 0)
READS(preadv64v2,     (int fd, const struct iovec *parts, int n, off_t at, int flags), (fd, parts, n, at, flags), 0)
READS(recv,           (int fd, void *to, size_t size, int flags), (fd, to, size, flags), size)
READS(__recv_chk,     (int fd, void *to, size_t size, size_t room, int flags), (fd, to, size, room, flags), size)
READS(recvfrom,       (int fd, void *to, size_t size, int flags, void *peer, socklen_t *peer_size), (fd, to, size, flags, peer, peer_size), size)
READS(__recvfrom_chk, (int fd, void *to, size_t size, size_t room, int flags, void *peer, socklen_t *peer_size), (fd, to, size, room, flags, peer, peer_size), size)

WRITES_BY(DIRECTLY(write, from), write, (int fd, const void *from, size_t size), (fd, from, size), size)
WRITES(pwrite,        (int fd, const void *from, size_t size, off_t at), (fd, from, size, at), size)
WRITES(pwrite64,      (int fd, const void *from, size_t size, off_t at), (fd, from, size, at), size)
WRITES(writev,        (int fd, const struct iovec *parts, int n), (fd, parts, n), 0)
WRITES(pwritev,       (int fd, const struct iovec *parts, int n, off_t at), (fd, parts, n, at), 0)
WRITES(pwritev64,     (int fd, const struct iovec *parts, int n, off_t at), (fd, parts, n, at), 0)
WRITES(pwritev2,      (int fd, const struct iovec *parts, int n, off_t at, int flags), (fd, parts, n, at, flags), 0)
WRITES(pwritev64v2,   (int fd, const struct iovec *parts, int n, off_t at, int flags), (fd, parts, n, at, flags), 0)
WRITES(send,          (int fd, const void *from, size_t size, int flags), (fd, from, size, flags), size)
WRITES(sendto,        (int fd, const void *from, size_t size, int flags, const void *peer, socklen_t peer_size), (fd, from, size, flags, peer, peer_size), size)
WRITES(sendmsg,       (int fd, const struct msghdr *message, int flags), (fd, message, flags), 0)
WRITES(sendfile,      (int fd, int from, off_t *at, size_t size), (fd, from, at, size), size)
WRITES(sendfile64,    (int fd, int from, off_t *at, size_t size), (fd, from, at, size), size)

OPENS(open,           (const char *path, int flags, mode_t mode), (path, flags, mode), flags)
OPENS(open64,         (const char *path, int flags, mode_t mode), (path, flags, mode), flags)
OPENS(openat,         (int directory, const char *path, int flags, mode_t mode), (directory, path, flags, mode), flags)
OPENS(openat64,       (int directory, const char *path, int flags, mode_t mode), (directory, path, flags, mode), flags)
OPENS(__open_2,       (const char *path, int flags), (path, flags), flags)
OPENS(__open64_2,     (const char *path, int flags), (path, flags), flags)
OPENS(__openat_2,     (int directory, const char *path, int flags), (directory, path, flags), flags)
OPENS(__openat64_2,   (int directory, const char *path, int flags), (directory, path, flags), flags)
OPENS(creat,          (const char *path, mode_t mode), (path, mode), O_WRONLY)
OPENS(creat64,        (const char *path, mode_t mode), (path, mode), O_WRONLY)

SYNCS(fsync, (int fd), (fd))
SYNCS(fdatasync, (int fd), (fd))
CONNECTS(connect,     (int fd, const void *peer, socklen_t peer_size), (fd, peer, peer_size))
ACCEPTS(accept,    (int fd, void *peer, socklen_t *peer_size), (fd, peer, peer_size))
ACCEPTS(accept4,   (int fd, void *peer, socklen_t *peer_size, int flags), (fd, peer, peer_size, flags))
// clang-format on

SW_HOOK(ssize_t, recvmsg, (int fd, struct msghdr *message, int flags))
{
    SW_IO_BODY(ssize_t, recvmsg, (fd, message, flags), SW_WAIT_READ, fd, fd, 0, {
        count(self, &self->totals.read_bytes, result);
        if (result >= 0 && message->msg_controllen)
            sw_descriptors_received(message, SW_CALLER());
    });
}

SW_HOOK(int, close, (int fd))
{
    sw_descriptor_closing(fd);
    SW_IO_BODY(int, close, (fd), SW_WAIT_CLOSE, fd, -1, 0, self->totals.io_calls++);
}
