#include <errno.h>

#include "hooks/hook.h"

/* libunwind makes a pipe when it is first used, and would read and write those numbers in the program's table
 * if the program came to use the same copy of it. It does not need one for what the watcher asks. */
SW_HOOK(int, pipe2, (int fds[2], int flags))
{
    if (sw_self == &sw_ignored_thread && sw_agent_on() && SW_SYSCALL(gettid) == sw_agent.watcher_tid) {
        errno = EMFILE;
        return -1;
    }
    return SW_NEXT(pipe2)(fds, flags);
}
