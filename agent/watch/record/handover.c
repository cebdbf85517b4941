#include "agent/watch/record/handover.h"

#include <string.h>
#include <sys/time.h>

#include "agent/core/base/text.h"
#include "agent/core/state/agent.h"
#include "agent/watch/record/identity.h"

union control {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof(int)) + CMSG_SPACE(sizeof(struct ucred))];
};

/* Receives one byte. *fd is the descriptor that came with it or -1, and *sender the pid if the socket tells.
 */
static bool receive(long socket, int flags, unsigned char *byte, int *fd, int *sender)
{
    union control control = {0};
    struct iovec data = {byte, 1};
    struct msghdr message = {
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
    *fd = -1;
    *byte = 0;
    *sender = 0;
    if (SW_SYSCALL(recvmsg, socket, &message, flags | MSG_CMSG_CLOEXEC) < 0)
        return false;
    for (struct cmsghdr *part = CMSG_FIRSTHDR(&message); part; part = CMSG_NXTHDR(&message, part))
        memcpy(part->cmsg_type == SCM_RIGHTS ? fd : sender, CMSG_DATA(part), sizeof(int));
    return true;
}

int sw_ask_for_recording(void)
{
    long socket =
        sw_agent.run.has_launcher ? SW_SYSCALL(socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0) : -1;
    if (socket < 0)
        return -1;
    struct timeval patience = {.tv_sec = 1};
    SW_SYSCALL(setsockopt, socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    SW_SYSCALL(setsockopt, socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    sw_put_text(address.sun_path + 1, sizeof address.sun_path - 1, SW_SOCKET_PREFIX "%s", sw_agent.run.id);
    size_t address_size = offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address.sun_path + 1);

    struct sw_recording_request request = {.pid = (uint32_t)sw_agent.pid};
    memcpy(request.secret, sw_agent.run.secret, sizeof request.secret);
    sw_file_name_of(request.program, sizeof request.program, sw_program_name());
    struct iovec data = {&request, sizeof request};
    struct msghdr message = {.msg_iov = &data, .msg_iovlen = 1};

    /* Once the reporter is gone anyone may take its socket's name, so the peer must be root or the user who
     * began the run. */
    struct ucred peer = {.uid = (uid_t)-1};
    socklen_t peer_size = sizeof peer;
    unsigned char byte;
    int fd = -1, sender;
    if (SW_SYSCALL(connect, socket, &address, address_size) == 0 &&
        SW_SYSCALL(getsockopt, socket, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) == 0 &&
        (peer.uid == 0 || peer.uid == sw_agent.run.first_uid) &&
        SW_SYSCALL(sendmsg, socket, &message, MSG_NOSIGNAL) > 0)
        receive(socket, 0, &byte, &fd, &sender);
    SW_SYSCALL(close, socket);
    return fd;
}

void sw_fd_stash_open(struct sw_fd_stash *stash)
{
    int yes = 1;
    stash->address = (struct sockaddr_un){.sun_family = AF_UNIX};
    stash->address_size = sizeof stash->address;
    stash->fd = (int)SW_SYSCALL(socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    /* Binding to no name has the kernel pick one. */
    if (stash->fd >= 0 && (SW_SYSCALL(setsockopt, stash->fd, SOL_SOCKET, SO_PASSCRED, &yes, sizeof yes) < 0 ||
                           SW_SYSCALL(bind, stash->fd, &stash->address, sizeof(sa_family_t)) < 0 ||
                           SW_SYSCALL(getsockname, stash->fd, &stash->address, &stash->address_size) < 0))
        sw_fd_stash_close(stash);
}

void sw_fd_stash_close(struct sw_fd_stash *stash)
{
    if (stash->fd >= 0)
        SW_SYSCALL(close, stash->fd);
    stash->fd = -1;
}

void sw_fd_stash_put(const struct sw_fd_stash *stash, const int fds[SW_FD_STASH_SLOTS])
{
    long socket = stash->fd >= 0 ? SW_SYSCALL(socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0) : -1;
    for (unsigned char slot = 0; socket >= 0 && slot < SW_FD_STASH_SLOTS; slot++) {
        if (fds[slot] < 0)
            continue;
        union control control = {
            .header = {.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
        memcpy(CMSG_DATA(&control.header), &fds[slot], sizeof(int));
        struct iovec data = {&slot, 1};
        struct msghdr message = {
            (void *)&stash->address, stash->address_size, &data, 1, &control, CMSG_SPACE(sizeof(int)), 0};
        SW_SYSCALL(sendmsg, socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
    }
    SW_SYSCALL(close, socket);
}

void sw_fd_stash_take(const struct sw_fd_stash *stash, int fds[SW_FD_STASH_SLOTS])
{
    unsigned char slot;
    for (int fd, sender; stash->fd >= 0 && receive(stash->fd, MSG_DONTWAIT, &slot, &fd, &sender);) {
        if (sender == sw_agent.pid && slot < SW_FD_STASH_SLOTS)
            fds[slot] = fd;
        else
            SW_SYSCALL(close, fd);
    }
}
