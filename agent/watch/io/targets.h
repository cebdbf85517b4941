/* What the program's descriptors point at: a path, or a socket's kind and peer. Context: watcher. */
#pragma once
#include "agent/core/base/private_heap.h"

struct sw_targets {
    int directory;            /* the program's descriptors, in /proc */
    struct sw_vector sockets; /* the kernel's tables, read when the first socket is met */
    bool sockets_read;
};

/* False if /proc cannot be read. Otherwise sw_targets_close must follow. */
bool sw_targets_open(struct sw_targets *targets);
void sw_targets_close(struct sw_targets *targets);

/* Such as "/var/log/app.log", "pipe", "eventfd", "TCP to 10.0.0.7:5432" or "TCP from 10.0.0.9 on port 80".
 * A path that does not fit loses its beginning. False if the descriptor is not open. */
bool sw_target_describe(struct sw_targets *targets, int fd, char *out, size_t size);

enum sw_target_kind {
    SW_TARGET_OTHER,
    SW_TARGET_EPOLL,
    SW_TARGET_OUTGOING, /* a connection; so are the next two */
    SW_TARGET_ACCEPTED,
    SW_TARGET_ABANDONED, /* closed by the peer */
};
enum sw_target_kind sw_target_kind(struct sw_targets *targets, int fd);
