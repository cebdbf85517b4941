#include "agent/watch/unhooked_changes.h"

#include <string.h>
#include <sys/stat.h>

#include "agent/core/base/notes.h"
#include "agent/core/base/text.h"
#include "agent/core/threads/timer.h"
#include "agent/watch/inspect/host.h"

/* A thread's directory belongs to its effective user. */
static bool alone_as_root(void)
{
    if (SW_SYSCALL(geteuid) != 0)
        return false;
    bool any = false;
    SW_EACH_THREAD(thread) {
        char path[32];
        struct stat task = {0};
        sw_put_text(path, sizeof path, "task/%d", thread->tid);
        if (!sw_thread_running(thread) || SW_SYSCALL(newfstatat, sw_proc_directory, path, &task, 0) < 0)
            continue;
        if (task.st_uid == 0)
            return false;
        any = true;
    }
    return any;
}

/* The main thread is counted for as long as any other lives. */
static bool alone_in_process(uint64_t threads)
{
    char text[128];
    const char *name_end = threads == 1 && sw_proc_read_task(sw_agent.pid, "stat", text, sizeof text) > 0
                               ? strrchr(text, ')')
                               : NULL;
    return name_end && name_end[1] && name_end[2] == 'Z';
}

bool sw_watcher_may_stay(uint64_t threads)
{
    /* setuid reaches the threads one by one, so being the only root thread once proves nothing. */
    static int times_alone_as_root;
    /* Neither change can happen while the main thread sleeps. */
    static uint64_t main_cpu_ns;
    uint64_t before = main_cpu_ns;
    main_cpu_ns = sw_thread_cpu_ns(sw_agent.pid);
    if (threads == 1 && main_cpu_ns == before && before && !times_alone_as_root)
        return true;
    times_alone_as_root = alone_as_root() ? times_alone_as_root + 1 : 0;
    sw_timers_keep_handler();
    if (times_alone_as_root >= 2)
        sw_note(SW_NOTE_AGENT_OFF,
                "the agent switched off, because the program gave up root in a way that it could not follow");
    else if (alone_in_process(threads))
        sw_note(SW_NOTE_AGENT_OFF, "the agent switched off, because the program's last thread has ended");
    else
        return true;
    return false;
}
