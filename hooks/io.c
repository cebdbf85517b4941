#include <fcntl.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "hooks/call.h"
#include "hooks/descriptors.h"

SW_INLINE void count(struct sw_thread *self, uint64_t *bytes, ssize_t result)
{
    self->totals.io_calls++;
    *bytes += result > 0 ? (uint64_t)result : 0;
}

#define READS(name, parameters, arguments)                               \
    SW_CALL_HOOK(ssize_t, name, parameters, arguments, SW_WAIT_READ, fd, \
                 count(self, &self->totals.read_bytes, result))
#define WRITES(name, parameters, arguments)                               \
    SW_CALL_HOOK(ssize_t, name, parameters, arguments, SW_WAIT_WRITE, fd, \
                 count(self, &self->totals.write_bytes, result))
#define OTHER(kind, object, name, parameters, arguments) \
    SW_CALL_HOOK(int, name, parameters, arguments, kind, object, self->totals.io_calls++)

#define MAKES(kind, object, name, parameters, arguments)         \
    SW_CALL_HOOK(int, name, parameters, arguments, kind, object, \
                 (self->totals.io_calls++, sw_descriptor_opened(result, SW_CALLER())))

/* The mode is passed on whether or not it was given, which on this ABI is the same as passing on "...". */
#define OPENS(name, parameters, arguments) MAKES(SW_WAIT_OPEN, path, name, parameters, arguments)

// clang-format off
READS(read,           (int fd, void *to, size_t size), (fd, to, size))
READS(__read_chk,     (int fd, void *to, size_t size, size_t room), (fd, to, size, room))
READS(pread,          (int fd, void *to, size_t size, off_t at), (fd, to, size, at))
READS(pread64,        (int fd, void *to, size_t size, off_t at), (fd, to, size, at))
READS(__pread_chk,    (int fd, void *to, size_t size, off_t at, size_t room), (fd, to, size, at, room))
READS(__pread64_chk,  (int fd, void *to, size_t size, off_t at, size_t room), (fd, to, size, at, room))
READS(readv,          (int fd, const struct iovec *parts, int n), (fd, parts, n))
READS(preadv,         (int fd, const struct iovec *parts, int n, off_t at), (fd, parts, n, at))
READS(preadv64,       (int fd, const struct iovec *parts, int n, off_t at), (fd, parts, n, at))
READS(preadv2,        (int fd, const struct iovec *parts, int n, off_t at, int flags), (fd, parts, n, at, flags))
READS(preadv64v2,     (int fd, const struct iovec *parts, int n, off_t at, int flags), (fd, parts, n, at, flags))
READS(recv,           (int fd, void *to, size_t size, int flags), (fd, to, size, flags))
READS(__recv_chk,     (int fd, void *to, size_t size, size_t room, int flags), (fd, to, size, room, flags))
READS(recvfrom,       (int fd, void *to, size_t size, int flags, void *peer, socklen_t *peer_size), (fd, to, size, flags, peer, peer_size))
READS(__recvfrom_chk, (int fd, void *to, size_t size, size_t room, int flags, void *peer, socklen_t *peer_size), (fd, to, size, room, flags, peer, peer_size))

WRITES(write,         (int fd, const void *from, size_t size), (fd, from, size))
WRITES(pwrite,        (int fd, const void *from, size_t size, off_t at), (fd, from, size, at))
WRITES(pwrite64,      (int fd, const void *from, size_t size, off_t at), (fd, from, size, at))
WRITES(writev,        (int fd, const struct iovec *parts, int n), (fd, parts, n))
WRITES(pwritev,       (int fd, const struct iovec *parts, int n, off_t at), (fd, parts, n, at))
WRITES(pwritev64,     (int fd, const struct iovec *parts, int n, off_t at), (fd, parts, n, at))
WRITES(pwritev2,      (int fd, const struct iovec *parts, int n, off_t at, int flags), (fd, parts, n, at, flags))
WRITES(pwritev64v2,   (int fd, const struct iovec *parts, int n, off_t at, int flags), (fd, parts, n, at, flags))
WRITES(send,          (int fd, const void *from, size_t size, int flags), (fd, from, size, flags))
WRITES(sendto,        (int fd, const void *from, size_t size, int flags, const void *peer, socklen_t peer_size), (fd, from, size, flags, peer, peer_size))
WRITES(sendmsg,       (int fd, const struct msghdr *message, int flags), (fd, message, flags))
WRITES(sendfile,      (int fd, int from, off_t *at, size_t size), (fd, from, at, size))
WRITES(sendfile64,    (int fd, int from, off_t *at, size_t size), (fd, from, at, size))

OPENS(open,           (const char *path, int flags, mode_t mode), (path, flags, mode))
OPENS(open64,         (const char *path, int flags, mode_t mode), (path, flags, mode))
OPENS(openat,         (int directory, const char *path, int flags, mode_t mode), (directory, path, flags, mode))
OPENS(openat64,       (int directory, const char *path, int flags, mode_t mode), (directory, path, flags, mode))
OPENS(__open_2,       (const char *path, int flags), (path, flags))
OPENS(__open64_2,     (const char *path, int flags), (path, flags))
OPENS(__openat_2,     (int directory, const char *path, int flags), (directory, path, flags))
OPENS(__openat64_2,   (int directory, const char *path, int flags), (directory, path, flags))
OPENS(creat,          (const char *path, mode_t mode), (path, mode))
OPENS(creat64,        (const char *path, mode_t mode), (path, mode))

OTHER(SW_WAIT_SYNC,    fd, fsync,     (int fd), (fd))
OTHER(SW_WAIT_SYNC,    fd, fdatasync, (int fd), (fd))
OTHER(SW_WAIT_CONNECT, fd, connect,   (int fd, const void *peer, socklen_t peer_size), (fd, peer, peer_size))
MAKES(SW_WAIT_ACCEPT,  fd, accept,    (int fd, void *peer, socklen_t *peer_size), (fd, peer, peer_size))
MAKES(SW_WAIT_ACCEPT,  fd, accept4,   (int fd, void *peer, socklen_t *peer_size, int flags), (fd, peer, peer_size, flags))
// clang-format on

SW_HOOK(ssize_t, recvmsg, (int fd, struct msghdr *message, int flags))
{
    SW_CALL_BODY(ssize_t, recvmsg, (fd, message, flags), SW_WAIT_READ, fd, {
        count(self, &self->totals.read_bytes, result);
        if (result >= 0 && message->msg_controllen)
            sw_descriptors_received(message, SW_CALLER());
    });
}

SW_HOOK(int, close, (int fd))
{
    sw_descriptor_closing(fd);
    SW_CALL_BODY(int, close, (fd), SW_WAIT_CLOSE, fd, self->totals.io_calls++);
}
