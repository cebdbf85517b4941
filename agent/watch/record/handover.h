/* Passing descriptors through sockets: from the reporter, and from one watcher thread to the next. */
#pragma once
#include <stdbool.h>
#include <sys/socket.h>
#include <sys/un.h>

/* Context: watcher. A new recording from the reporter (agent/abi/run.h), or negative. */
int sw_ask_for_recording(void);

/* A socket in the program's table, in which a watcher's descriptors wait for its successor. */
struct sw_fd_stash {
    int fd;
    socklen_t address_size;
    struct sockaddr_un address;
};
#define SW_FD_STASH_SLOTS 3

/* Context: hook. If the socket cannot be opened, the other functions do nothing. */
void sw_fd_stash_open(struct sw_fd_stash *stash);
void sw_fd_stash_close(struct sw_fd_stash *stash);

/* Context: watcher. Negative descriptors stay negative. */
void sw_fd_stash_put(const struct sw_fd_stash *stash, const int fds[SW_FD_STASH_SLOTS]);
void sw_fd_stash_take(const struct sw_fd_stash *stash, int fds[SW_FD_STASH_SLOTS]);
