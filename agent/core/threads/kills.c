#include "agent/core/threads/kills.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "agent/core/base/text.h"
#include "agent/core/state/agent.h"
#include "agent/core/threads/fatal.h"

/* Leaves time for a handler to run, or for a modest core to be written. */
#define JUST_NOW (10 * SW_SECOND)

_Atomic uint32_t sw_parent_death_signal;

static uint32_t namespace_at(const char *path)
{
    struct stat file = {0};
    SW_SYSCALL(newfstatat, AT_FDCWD, path, &file, 0);
    return (uint32_t)file.st_ino;
}

static uint32_t own_namespace(void)
{
    return namespace_at("/proc/self/ns/pid");
}

/* Builds "/proc/PID/ns/pid" by hand, because kill may be called on a small signal stack. */
static uint32_t namespace_of(uint32_t pid)
{
    char path[] = "/proc/////////////ns/pid";
    for (char *digit = path + sizeof "/proc/" + 9; pid; pid /= 10)
        *digit-- = (char)('0' + pid % 10);
    return namespace_at(path);
}

struct sw_kin_head sw_own_kin(void)
{
    return (struct sw_kin_head){.parent = (uint32_t)SW_SYSCALL(getppid),
                                .group = (uint32_t)SW_SYSCALL(getpgid, 0),
                                .pid_namespace = own_namespace(),
                                .parent_death_signal = sw_parent_death_signal};
}

static struct sw_kill *append(enum sw_kill_kind kind, uint32_t target, int signal)
{
    struct sw_kill_log *log = sw_agent.kills;
    struct sw_kill entry = {.sender = (uint32_t)sw_agent.pid,
                            .target = target,
                            .sender_namespace = own_namespace(),
                            .target_namespace = kind == SW_KILL_PROCESS ? namespace_of(target) : 0,
                            .kind = kind,
                            .signal = (uint32_t)signal};
    struct sw_kill *slot = &log->slots[log->count++ % SW_KILL_LOG_SLOTS];
    *slot = entry;
    __atomic_store_n(&slot->time_ns, sw_now(), __ATOMIC_RELEASE);
    return slot;
}

static bool is_logged(int signal)
{
    return (signal == SIGKILL || sw_is_fault(signal)) && sw_agent.kills && sw_in_own_process();
}

/* A signal can be sent to a zombie, but something else has killed that. */
static bool is_dead_child(int pid)
{
    siginfo_t info = {0};
    return SW_SYSCALL(waitid, P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT, NULL) == 0 && info.si_pid &&
           info.si_code != CLD_TRAPPED;
}

struct sw_kill *sw_kill_announce(int pid, int signal)
{
    if (!is_logged(signal) || pid == -1)
        return NULL;
    if (pid > 0)
        return is_dead_child(pid) ? NULL : append(SW_KILL_PROCESS, (uint32_t)pid, signal);
    uint32_t group = pid ? -(uint32_t)pid : (uint32_t)SW_SYSCALL(getpgid, 0);
    bool lost_leader = SW_SYSCALL(getpgid, group) < 0 || is_dead_child((int)group);
    return append(lost_leader ? SW_KILL_REST_OF_GROUP : SW_KILL_GROUP, group, signal);
}

struct sw_kill *sw_kill_announce_by_pidfd(int fd, int signal)
{
    if (!is_logged(signal))
        return NULL;
    char path[48], text[256];
    sw_put_text(path, sizeof path, "/proc/self/fdinfo/%d", fd);
    sw_read_text(AT_FDCWD, path, text, sizeof text);
    int pid = (int)sw_number_after(text, "\nPid:", 0);
    return pid > 0 ? sw_kill_announce(pid, signal) : NULL;
}

long sw_kill_settle(struct sw_kill *entry, long result)
{
    if (entry && result < 0)
        entry->time_ns = 0;
    return result;
}

void sw_kill_log_death(int signal)
{
    if (is_logged(signal))
        append(SW_KILL_DEATH, (uint32_t)SW_SYSCALL(getppid), signal);
}

/* The next recent entry of the signal by another process, from slot `*at` on; or NULL. */
static const struct sw_kill *next_recent(int signal, size_t *at)
{
    uint64_t now = sw_now();
    while (sw_agent.kills && *at < SW_KILL_LOG_SLOTS) {
        const struct sw_kill *entry = &sw_agent.kills->slots[(*at)++];
        if (entry->time_ns && entry->time_ns + JUST_NOW > now && entry->signal == (uint32_t)signal &&
            entry->sender != (uint32_t)sw_agent.pid)
            return entry;
    }
    return NULL;
}

bool sw_child_just_died_of(int signal)
{
    size_t at = 0;
    for (const struct sw_kill *entry; (entry = next_recent(signal, &at));)
        if (entry->kind == SW_KILL_DEATH && entry->target == (uint32_t)sw_agent.pid &&
            sw_same_namespace(entry->sender_namespace, own_namespace()))
            return true;
    return false;
}

bool sw_run_just_sent(int signal, int sender)
{
    struct sw_kin_head kin = sw_own_kin();
    size_t at = 0;
    for (const struct sw_kill *entry; (entry = next_recent(signal, &at));)
        if ((!sender || entry->sender == (uint32_t)sender) &&
            sw_kill_reaches(entry, (uint32_t)sw_agent.pid, &kin))
            return true;
    return false;
}
