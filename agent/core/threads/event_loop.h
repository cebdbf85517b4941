/* The marks that a thread leaves as it goes round an event loop. No clock is read. Context: hook. */
#pragma once
#include <sys/select.h>

#include "agent/core/state/thread.h"

#define SW_NO_EPOLL (-1)

/* What one call of poll, select or epoll_wait asks for. */
struct sw_poll {
    bool several; /* descriptors; with fewer, the call is a sleep or the prelude to a read */
    bool waits;   /* its timeout is not zero */
    int epoll;
};

/* Returns whether the call belongs to a loop, and then sw_loop_leave must follow it. */
bool sw_loop_enter(struct sw_thread *self, struct sw_poll poll, const struct sw_caller *caller);

SW_INLINE void sw_loop_leave(struct sw_thread *self)
{
    SW_POKE(self->loop.passes, (self->loop.passes | 1) + 1);
}

/* The sets and the timeout are the program's pointers, which may be bad. */
bool sw_select_has_several(struct sw_thread *self, int count, const fd_set *in, const fd_set *out);
bool sw_timeout_waits(const struct sw_thread *self, const void *timespec_or_timeval);
