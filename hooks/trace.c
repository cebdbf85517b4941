/* A process that asks to be traced stops at each of the agent's signals, and shows its tracer the agent's
 * thread and symbols. The agent leaves such a process, and stays out of the program that it starts. */
#include <errno.h>
#include <sys/ptrace.h>

#include "agent/core/state/agent.h"
#include "hooks/hook.h"
#include "hooks/next_image.h"

static void leave_tracee(void)
{
    if (!sw_agent_prepare() || sw_vfork_child_is_sandboxed)
        return;
    int saved_errno = errno;
    const struct sw_lifecycle *lifecycle = sw_lifecycle();
    sw_drop_agent_at_exec();
    if (lifecycle)
        lifecycle->switch_off("the program asked to be traced");
    else
        sw_agent.tally->traced++;
    errno = saved_errno;
}

SW_HOOK(long, ptrace, (int request, int pid, void *address, void *data))
{
    if (request == PTRACE_TRACEME)
        leave_tracee();
    return SW_NEXT(ptrace)(request, pid, address, data);
}
