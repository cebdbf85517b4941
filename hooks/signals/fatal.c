/* The older ways to set a handler, and the ways in which a program sends a signal to itself
 * (agent/core/threads/fatal.h) or to another (agent/core/threads/kills.h). */
#include "agent/core/threads/fatal.h"
#include "agent/core/threads/kills.h"
#include "agent/core/threads/sigprof.h"
#include "agent/core/threads/timer.h"
#include "hooks/hook.h"
#include "hooks/process.h"

#define SETS(name)                                                                                  \
    SW_HOOK(void *, name, (int number, void *handler))                                              \
    {                                                                                               \
        if (number == SIGPROF)                                                                      \
            sw_timers_yield();                                                                      \
        sw_sigprof_forget_guard(number);                                                            \
        void *believed = sw_fatal_believed(number).handler;                                         \
        void *old = SW_NEXT(name)(number, handler);                                                 \
        sw_fatal_changed(number, SW_CALLER().sp);                                                   \
        return sw_fatal_is_ours(old) ? believed : sw_sigprof_believed(old) ? (void *)SIG_DFL : old; \
    }

SETS(signal)
SETS(bsd_signal)
SETS(ssignal)
SETS(sysv_signal)
SETS(__sysv_signal)
SETS(sigset)

SW_HOOK(void, abort, (void))
{
    sw_fatal_before_raise(SIGABRT, SW_CALLER());
    SW_NEXT(abort)();
}

SW_HOOK(int, raise, (int number))
{
    sw_fatal_before_raise(number, SW_CALLER());
    if (number == SIGKILL)
        sw_kill_announce(sw_agent.pid, number);
    return SW_NEXT(raise)(number);
}

static bool includes_self(int pid)
{
    return pid == sw_agent.pid || pid == 0 ||
           (pid < -1 && sw_in_own_process() && SW_SYSCALL(getpgid, 0) == -pid);
}

SW_HOOK(int, kill, (int pid, int number))
{
    bool to_self = includes_self(pid);
    if (to_self)
        sw_fatal_before_raise(number, SW_CALLER());
    struct sw_kill *entry = to_self && pid > 0 && number != SIGKILL ? NULL : sw_kill_announce(pid, number);
    int result = (int)sw_kill_settle(entry, SW_NEXT(kill)(pid, number));
    if (result == 0 && to_self)
        sw_fatal_await(number);
    return result;
}

SW_HOOK(int, killpg, (int group, int number))
{
    return group < 0 ? SW_NEXT(killpg)(group, number) : sw_hook_kill(-group, number);
}

SW_HOOK(int, pidfd_send_signal, (int fd, int number, void *info, unsigned flags))
{
    struct sw_kill *entry = sw_kill_announce_by_pidfd(fd, number);
    return (int)sw_kill_settle(entry, SW_NEXT(pidfd_send_signal)(fd, number, info, flags));
}

/* quick_exit has its handlers still to run, but leaves by the C library's own _exit, which reaches no hook.
 */
SW_HOOK(void, quick_exit, (int status))
{
    sw_before_exit(status);
    SW_NEXT(quick_exit)(status);
}

SW_HOOK(void, oldest_quick_exit, (int status))
{
    sw_before_exit(status);
    SW_NEXT(oldest_quick_exit)(status);
}
