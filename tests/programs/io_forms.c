/* Calls every hooked form of I/O, checks what each did, and prints its own counts through stdio, which no
 * hook sees. It works in the current directory. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/un.h>

#include "tests/programs/subject.h"

ssize_t __read_chk(int, void *, size_t, size_t);
ssize_t __pread_chk(int, void *, size_t, off_t, size_t);
ssize_t __pread64_chk(int, void *, size_t, off_t, size_t);
ssize_t __recv_chk(int, void *, size_t, size_t, int);
ssize_t __recvfrom_chk(int, void *, size_t, size_t, int, struct sockaddr *, socklen_t *);
int __open_2(const char *, int);
int __open64_2(const char *, int);
int __openat_2(int, const char *, int);
int __openat64_2(int, const char *, int);
int __poll_chk(struct pollfd *, nfds_t, int, size_t);
int __ppoll_chk(struct pollfd *, nfds_t, const struct timespec *, const sigset_t *, size_t);

#define FAR ((off_t)1 << 32) /* lost if an offset is narrowed */
#define NO_SUCH_FLAG (1 << 30)
#define PART(bytes) &(struct iovec){bytes, 2}, 1

static long calls, read_bytes, write_bytes;
static char got[8];

static void check(int holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "wrong: %s (%s)\n", what, strerror(errno));
    exit(1);
}

static int counted(long result, int least, int most, const char *what)
{
    calls++;
    check(result >= least && result <= most, what);
    return (int)result;
}

static void was_read(long result, const char *expected, const char *what)
{
    read_bytes += counted(result, 2, 2, what);
    check(strcmp(got, expected) == 0, what);
    memset(got, 0, sizeof got);
}

static void refused(long result, int error, const char *what)
{
    counted(result, -1, -1, what);
    check(errno == error, what);
}

#define CHECK(condition) check(condition, #condition)
#define GIVES(call, result) counted(call, result, result, #call)
#define OPENS(call) counted(call, 3, 1000, #call)
#define WRITES(call) (write_bytes += GIVES(call, 2))
#define READS(call, expected) was_read(call, expected, #call)
#define FAILS(call, error) refused(call, error, #call)

static void close_with_mode(int fd, mode_t mode)
{
    struct stat status;
    CHECK(fstat(fd, &status) == 0 && (status.st_mode & 0777) == mode);
    GIVES(close(fd), 0);
}

static void opening(void)
{
    umask(0);
    CHECK(mkdir("in", 0700) == 0);
    int in = OPENS(open("in", O_RDONLY)), make = O_CREAT | O_EXCL | O_WRONLY;
    close_with_mode(OPENS(open("a", make, 0601)), 0601);
    close_with_mode(OPENS(open64("b", make, 0602)), 0602);
    close_with_mode(OPENS(openat(in, "a", make, 0603)), 0603);
    close_with_mode(OPENS(openat64(in, "b", make, 0604)), 0604);
    close_with_mode(OPENS(creat("c", 0605)), 0605);
    close_with_mode(OPENS(creat64("d", 0606)), 0606);
    close_with_mode(OPENS(__open_2("a", O_RDONLY)), 0601);
    close_with_mode(OPENS(__open64_2("b", O_RDONLY)), 0602);
    close_with_mode(OPENS(__openat_2(in, "a", O_RDONLY)), 0603);
    close_with_mode(OPENS(__openat64_2(in, "b", O_RDONLY)), 0604);
    FAILS(open("a", make, 0600), EEXIST);
    FAILS(close(-1), EBADF);
}

static void writing(int fd)
{
    WRITES(write(fd, "aa", 2));
    WRITES(writev(fd, PART("bb")));
    WRITES(write(fd, "cc", 2));
    WRITES(pwrite(fd, "dd", 2, FAR));
    WRITES(pwrite64(fd, "ee", 2, FAR + 2));
    WRITES(pwritev(fd, PART("ff"), FAR + 4));
    WRITES(pwritev64(fd, PART("gg"), FAR + 6));
    WRITES(pwritev2(fd, PART("hh"), FAR + 8, 0));
    WRITES(pwritev64v2(fd, PART("ii"), FAR + 10, 0));
    FAILS(pwritev2(fd, PART("xx"), 0, NO_SUCH_FLAG), EOPNOTSUPP);
    FAILS(pwritev64v2(fd, PART("xx"), 0, NO_SUCH_FLAG), EOPNOTSUPP);
    GIVES(fsync(fd), 0);
    GIVES(fdatasync(fd), 0);
}

static void reading(int fd)
{
    lseek(fd, 0, SEEK_SET);
    READS(read(fd, got, 2), "aa");
    READS(__read_chk(fd, got, 2, sizeof got), "bb");
    READS(readv(fd, PART(got)), "cc");
    READS(pread(fd, got, 2, FAR + 10), "ii");
    READS(pread64(fd, got, 2, FAR + 8), "hh");
    READS(__pread_chk(fd, got, 2, FAR + 6, sizeof got), "gg");
    READS(__pread64_chk(fd, got, 2, FAR + 4, sizeof got), "ff");
    READS(preadv(fd, PART(got), FAR + 2), "ee");
    READS(preadv64(fd, PART(got), FAR), "dd");
    READS(preadv2(fd, PART(got), FAR + 2, 0), "ee");
    READS(preadv64v2(fd, PART(got), FAR + 4, 0), "ff");
    READS(pread(fd, got, sizeof got, FAR + 10), "ii");
    FAILS(preadv2(fd, PART(got), 0, NO_SUCH_FLAG), EOPNOTSUPP);
    FAILS(preadv64v2(fd, PART(got), 0, NO_SUCH_FLAG), EOPNOTSUPP);
}

static void polling(int readable)
{
    struct pollfd one = {readable, POLLIN, 0};
    struct timespec soon = {1, 0};
    sigset_t none;
    sigemptyset(&none);
    GIVES(poll(&one, 1, 1000), 1);
    GIVES(__poll_chk(&one, 1, 1000, sizeof one), 1);
    GIVES(ppoll(&one, 1, &soon, &none), 1);
    GIVES(__ppoll_chk(&one, 1, &soon, &none, sizeof one), 1);
    fd_set set = {0};
    FD_SET(readable, &set);
    GIVES(select(readable + 1, &set, NULL, NULL, &(struct timeval){1, 0}), 1);
    GIVES(pselect(readable + 1, &set, NULL, NULL, &soon, &none), 1);
    int epoll = epoll_create1(0);
    struct epoll_event events[3] = {{EPOLLIN, {.u32 = 42}}};
    CHECK(epoll_ctl(epoll, EPOLL_CTL_ADD, readable, events) == 0);
    events[0].data.u32 = 0;
    GIVES(epoll_wait(epoll, events, 1, 1000), 1);
    GIVES(epoll_pwait(epoll, events + 1, 1, 1000, &none), 1);
    CHECK(events[0].data.u32 == 42 && events[1].data.u32 == 42);
    if (counted(epoll_pwait2(epoll, events + 2, 1, &soon, &none), -1, 1, "epoll_pwait2") < 0)
        CHECK(errno == ENOSYS);
    else
        CHECK(events[2].data.u32 == 42);
}

static void exchanging(int client, int server, int file)
{
    off_t at = FAR;
    FAILS(recv(server, got, 2, MSG_DONTWAIT), EAGAIN);
    WRITES(send(client, "jj", 2, 0));
    WRITES(sendto(client, "kk", 2, 0, NULL, 0));
    WRITES(sendmsg(client, &(struct msghdr){.msg_iov = &(struct iovec){"ll", 2}, .msg_iovlen = 1}, 0));
    WRITES(sendfile(client, file, &at, 2));
    WRITES(sendfile64(client, file, &at, 2));
    polling(server);
    READS(recv(server, got, 2, 0), "jj");
    READS(__recv_chk(server, got, 2, sizeof got, 0), "kk");
    READS(recvmsg(server, &(struct msghdr){.msg_iov = &(struct iovec){got, 2}, .msg_iovlen = 1}, 0), "ll");
    struct sockaddr_un peer[2] = {0};
    socklen_t sizes[2] = {sizeof *peer, sizeof *peer};
    READS(recvfrom(server, got, 2, 0, (struct sockaddr *)peer, sizes), "dd");
    READS(__recvfrom_chk(server, got, 2, sizeof got, 0, (struct sockaddr *)(peer + 1), sizes + 1), "ee");
    CHECK(sizes[0] < sizeof *peer && sizes[1] < sizeof *peer);
}

static void sockets(int file)
{
    struct sockaddr_un place = {AF_UNIX, "socket"};
    struct sockaddr *address = (struct sockaddr *)&place;
    int listener = socket(AF_UNIX, SOCK_STREAM, 0), clients[2];
    CHECK(bind(listener, address, sizeof place) == 0 && listen(listener, 2) == 0);
    for (int i = 0; i < 2; i++) {
        clients[i] = socket(AF_UNIX, SOCK_STREAM, 0);
        GIVES(connect(clients[i], address, sizeof place), 0);
    }
    socklen_t size = sizeof place;
    exchanging(clients[0], OPENS(accept(listener, address, &size)), file);
    CHECK(size == sizeof place.sun_family);
    CHECK(fcntl(OPENS(accept4(listener, NULL, NULL, SOCK_CLOEXEC)), F_GETFD) == FD_CLOEXEC);
}

int main(void)
{
    limit_lifetime();
    opening();
    int file = OPENS(open("data", O_CREAT | O_RDWR, 0600));
    writing(file);
    reading(file);
    sockets(file);
    printf("{\"io_calls\": %ld, \"read_bytes\": %ld, \"write_bytes\": %ld}\n", calls, read_bytes,
           write_bytes);
}
