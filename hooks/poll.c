/* The calls in which an event loop waits. */
#include "hooks/poll.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/syscall.h>

#include "agent/core/threads/event_loop.h"
#include "hooks/hook.h"

#define POLL_BODY(type, call, asked, from)                               \
    struct sw_thread *self = sw_thread_current();                        \
    if (SW_UNLIKELY(!self))                                              \
        return call;                                                     \
    struct sw_caller caller = from;                                      \
    bool in_loop = sw_loop_enter(self, asked, &caller);                  \
    struct sw_call outer = sw_call_begin(self, SW_WAIT_POLL, 0, caller); \
    type result = call;                                                  \
    sw_call_end(self, &outer);                                           \
    if (in_loop)                                                         \
        sw_loop_leave(self);                                             \
    self->totals.poll_calls++;                                           \
    return result

#define POLLS(asked, name, parameters, arguments)                        \
    SW_HOOK(int, name, parameters)                                       \
    {                                                                    \
        POLL_BODY(int, SW_FORWARD(name, arguments), asked, SW_CALLER()); \
    }

#define MILLISECONDS (timeout != 0)
#define POINTER sw_timeout_waits(self, timeout)
#define POLL(waits) ((struct sw_poll){n > 1, waits, SW_NO_EPOLL})
#define SELECT ((struct sw_poll){sw_select_has_several(self, n, in, out), POINTER, SW_NO_EPOLL})
#define EPOLL(waits) ((struct sw_poll){true, waits, fd})

// clang-format off
POLLS(POLL(MILLISECONDS),  poll,           (struct pollfd *fds, nfds_t n, int timeout), (fds, n, timeout))
POLLS(POLL(MILLISECONDS),  __poll_chk,     (struct pollfd *fds, nfds_t n, int timeout, size_t room), (fds, n, timeout, room))
POLLS(POLL(POINTER),       ppoll,          (struct pollfd *fds, nfds_t n, const struct timespec *timeout, const sigset_t *mask), (fds, n, timeout, mask))
POLLS(POLL(POINTER),       __ppoll_chk,    (struct pollfd *fds, nfds_t n, const struct timespec *timeout, const sigset_t *mask, size_t room), (fds, n, timeout, mask, room))
POLLS(SELECT,              select,         (int n, fd_set *in, fd_set *out, fd_set *odd, struct timeval *timeout), (n, in, out, odd, timeout))
POLLS(SELECT,              pselect,        (int n, fd_set *in, fd_set *out, fd_set *odd, const struct timespec *timeout, const sigset_t *mask), (n, in, out, odd, timeout, mask))
POLLS(EPOLL(MILLISECONDS), epoll_wait,     (int fd, struct epoll_event *events, int n, int timeout), (fd, events, n, timeout))
POLLS(EPOLL(MILLISECONDS), epoll_pwait,    (int fd, struct epoll_event *events, int n, int timeout, const sigset_t *mask), (fd, events, n, timeout, mask))
POLLS(EPOLL(POINTER),      epoll_pwait2,   (int fd, struct epoll_event *events, int n, const struct timespec *timeout, const sigset_t *mask), (fd, events, n, timeout, mask))
// clang-format on

long sw_epoll_by_syscall(long (*next)(long, long, long, long, long, long, long), long number,
                         const long arguments[6], struct sw_caller from)
{
    const long *a = arguments;
    int fd = (int)a[0];
    POLL_BODY(long, next(number, a[0], a[1], a[2], a[3], a[4], a[5]),
              EPOLL(number == SYS_epoll_pwait2 ? sw_timeout_waits(self, (const void *)a[3]) : (int)a[3] != 0),
              from);
}
