/* Gains connections to or from a child of its own, and treats them as its argument says. */
#include <netinet/in.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "tests/programs/subject.h"

#define CONNECTIONS 200

static const char *mode;
static struct sockaddr_in address = {.sin_family = AF_INET};
static int listener, fds[CONNECTIONS];

static int is(const char *name)
{
    return strcmp(mode, name) == 0;
}

FRAME static int open_connection(int accepts)
{
    int fd = accepts ? accept(listener, NULL, NULL) : socket(AF_INET, SOCK_STREAM, 0);
    if (fd < 0 || (!accepts && connect(fd, (void *)&address, sizeof address)))
        _exit(1);
    return fd;
}

static void *serve(void *fd)
{
    char byte;
    return (void *)read(*(int *)fd, &byte, 1);
}

static void *idle(void *unused)
{
    pause();
    return unused;
}

/* The peer's end of each connection is in flight in a socket, so that only the parent gains descriptors. */
static void be_the_peer(int accepts)
{
    int store[2];
    socketpair(AF_UNIX, SOCK_DGRAM, 0, store);
    for (int i = 0; i < CONNECTIONS; i++) {
        char control[CMSG_SPACE(sizeof(int))] = {0};
        struct msghdr message = {.msg_control = control, .msg_controllen = sizeof control};
        int fd = open_connection(accepts);
        *CMSG_FIRSTHDR(&message) = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(CMSG_DATA(CMSG_FIRSTHDR(&message)), &fd, sizeof fd);
        if (sendmsg(store[0], &message, 0) < 0)
            _exit(1);
        close(fd);
    }
    getchar();
    _exit(0);
}

int main(int argc, char **argv)
{
    limit_lifetime();
    mode = argc > 1 ? argv[1] : "";
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    listener = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (void *)&address, sizeof address) || listen(listener, CONNECTIONS) ||
        getsockname(listener, (void *)&address, &(socklen_t){sizeof address}))
        return 1;
    int accepts = !is("talks") && !is("forgets"), epoll = epoll_create1(0);
    if (!fork())
        be_the_peer(!accepts);
    if (is("limited"))
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){CONNECTIONS + 10, CONNECTIONS + 10});
    for (int i = 0; i < CONNECTIONS; i++, sleep_ms(10)) {
        fds[i] = open_connection(accepts);
        if (is("polls") || is("limited") || is("leaks-threads"))
            epoll_ctl(epoll, EPOLL_CTL_ADD, fds[i], &(struct epoll_event){.events = EPOLLIN});
        if (is("threads"))
            start_thread("server", serve, &fds[i]);
        for (int n = 0; is("leaks-threads") && n < 3; n++)
            start_thread("idler", idle, NULL);
        for (int j = is("talks") ? 0 : i; !accepts && j <= i; j++)
            send(fds[j], "?", 1, MSG_NOSIGNAL);
    }
    pause();
}
