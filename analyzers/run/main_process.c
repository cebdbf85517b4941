#include "analyzers/run/main_process.h"

bool sw_is_preferred_main(const struct sw_process_head *one, const struct sw_process_head *other)
{
    if (!other)
        return true;
    if ((one->flags ^ other->flags) & SW_PROCESS_ROOT)
        return one->flags & SW_PROCESS_ROOT;
    if (one->pid == other->pid)
        return one->realtime_ns > other->realtime_ns;
    return one->realtime_ns != other->realtime_ns ? one->realtime_ns < other->realtime_ns
                                                  : one->pid < other->pid;
}

bool sw_is_later_root(const struct sw_process_head *one, const struct sw_process_head *other)
{
    return one->flags & SW_PROCESS_ROOT && (!other || one->realtime_ns > other->realtime_ns);
}
