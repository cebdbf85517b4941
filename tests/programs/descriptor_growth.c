/* Descriptors that pile up, and look-alikes. Each mode that leaks ends when standard input does. */
#include <arpa/inet.h>
#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

#include "agent/arch/machine.h"
#include "subject.h"

#define POOL 200

static int listener, pair[2];
static struct sockaddr_in address = {.sin_family = AF_INET};

static void check(long succeeded)
{
    if (!succeeded)
        abort();
}

static int goes_on(int ms)
{
    return poll(&(struct pollfd){.fd = 0, .events = POLLIN}, 1, ms) == 0;
}

static void set_limit(rlim_t most)
{
    check(setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most}) == 0);
}

static int connected(void)
{
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    check(connect(fd, (struct sockaddr *)&address, sizeof address) == 0);
    return fd;
}

static int passed(void)
{
    _Alignas(struct cmsghdr) char room[CMSG_SPACE(sizeof(int))] = "";
    char byte = 0;
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1},
                             .msg_iovlen = 1,
                             .msg_control = room,
                             .msg_controllen = sizeof room};
    *CMSG_FIRSTHDR(&message) = (struct cmsghdr){CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    return sendmsg(pair[0], &message, 0) == 1 && recvmsg(pair[1], &message, 0) == 1;
}

static int accepted(void)
{
    int client = connected(), fd = accept(listener, NULL, NULL);
    close(client);
    return fd;
}

#define FORMS(X)                                                            \
    X(open, open("/dev/null", O_RDONLY) > 0)                                \
    X(fopen, fopen("/dev/zero", "r") != NULL)                               \
    X(opendir, opendir("/dev") != NULL)                                     \
    X(popen, popen("exit", "r") != NULL)                                    \
    X(tmpfile, tmpfile() != NULL)                                           \
    X(mkstemp, mkstemp((char[]){"spool-XXXXXX"}) > 0)                       \
    X(connect, connected() > 0 && close(accept(listener, NULL, NULL)) == 0) \
    X(accept, accepted() > 0)                                               \
    X(socketpair, socketpair(AF_UNIX, SOCK_STREAM, 0, (int[2]){0}) == 0)    \
    X(pipe, pipe((int[2]){0}) == 0)                                         \
    X(pipe2, pipe2((int[2]){0}, O_CLOEXEC) == 0)                            \
    X(dup, dup(listener) > 0)                                               \
    X(dup2, dup2(0, (int)SW_SYSCALL(dup, listener)) > 0)                    \
    X(fcntl, fcntl(0, F_DUPFD_CLOEXEC, 0) > 0)                              \
    X(eventfd, eventfd(0, 0) > 0)                                           \
    X(timerfd, timerfd_create(CLOCK_MONOTONIC, 0) > 0)                      \
    X(signalfd, signalfd(-1, &(sigset_t){0}, 0) > 0)                        \
    X(epoll, epoll_create1(0) > 0)                                          \
    X(inotify, inotify_init1(0) > 0)                                        \
    X(memfd, memfd_create("frame", 0) > 0)                                  \
    X(rights, passed())

#define DEFINE(name, made)            \
    static FRAME void by_##name(void) \
    {                                 \
        check(made);                  \
    }
FORMS(DEFINE) /* NOLINT */

static FRAME int fill_pool(void)
{
    return open("/dev/zero", O_RDONLY);
}

static FRAME void load_template(void)
{
    check(open("odd\n\033name", O_RDONLY | O_CREAT, 0600) > 0); /* leaks */
}

static void fill(int pool[POOL])
{
    for (int i = 0; i < POOL; i++)
        pool[i] = fill_pool();
}

/* Takes the process to its limit at once, so that one census sees all that went before. */
static void reach_limit(void)
{
    set_limit((rlim_t)SW_SYSCALL(dup, 0) + 1);
    goes_on(-1);
}

static void every_form(void)
{
    socklen_t size = sizeof address;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    listener = socket(AF_INET, SOCK_STREAM, 0);
    check(!bind(listener, (struct sockaddr *)&address, size) && !listen(listener, 8) &&
          !getsockname(listener, (struct sockaddr *)&address, &size) &&
          !socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
    printf("%d\n", ntohs(address.sin_port));
    fflush(stdout);
    while (dup(0) < 16)
        continue;
#define CALL(name, made) by_##name();
    for (int i = 0; i < 3; i++) {
        FORMS(CALL)
    }
    /* A child that closes its copies, on our memory. */
    pid_t child = vfork(); /* NOLINT */
    if (!child) {
        for (int fd = 3; fd < 1024; fd++) /* NOLINT */
            close(fd);                    /* NOLINT */
        closefrom(3);                     /* NOLINT */
        _exit(0);
    }
    waitpid(child, NULL, 0);
    reach_limit();
}

/* Each number is opened in sight of the hooks, closed, and taken again out of their sight. */
static void reuse(void)
{
    for (int i = 0; i < 20; i++) {
        SW_SYSCALL(close, fill_pool());
        SW_SYSCALL(open, "/dev/null", O_RDONLY);
        close(fill_pool());
        SW_SYSCALL(open, "/dev/zero", O_RDONLY);
        fclose(fdopen(fill_pool(), "r"));
        SW_SYSCALL(open, "/dev/zero", O_RDONLY);
        syscall(SYS_close, fill_pool());
        SW_SYSCALL(open, "/dev/zero", O_RDONLY);
        close_range((unsigned)fill_pool(), ~0U, 0);
        SW_SYSCALL(open, "/dev/zero", O_RDONLY);
        closedir(opendir("/dev"));
        SW_SYSCALL(open, "/dev", O_RDONLY);
        close(socket(AF_UNIX, SOCK_STREAM, 0));
        SW_SYSCALL(socket, AF_UNIX, SOCK_STREAM, 0);
    }
    reach_limit();
}

/* Beside a larger pool that turns over all the time. */
static void leak(int rounds)
{
    int pool[POOL];
    fill(pool);
    for (int round = 0; round < rounds && goes_on(10); round++) {
        load_template();
        for (int i = round * 10; i < round * 10 + 10; i++) {
            close(pool[i % POOL]);
            pool[i % POOL] = fill_pool();
        }
    }
    goes_on(-1);
}

static void bursts_then_pool(void)
{
    int pool[POOL];
    for (int burst = 0; burst < 5; burst++) {
        fill(pool);
        sleep_ms(150);
        closefrom(3);
        sleep_ms(150);
    }
    fill(pool);
    sleep_ms(1500);
}

int main(int argc, char **argv)
{
    limit_lifetime();
    set_limit(1024);
    if (mode_is(argc, argv, "forms"))
        every_form();
    else if (mode_is(argc, argv, "reuse"))
        reuse();
    else if (mode_is(argc, argv, "leak"))
        leak(250);
    else
        bursts_then_pool();
    return 0;
}
