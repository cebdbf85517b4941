#include "agent/watch/io/stuck_writes.h"

#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>

#include "agent/core/base/text.h"
#include "agent/core/threads/timer.h"
#include "agent/watch/process/proc.h"

/* Both in multiples of io.slow. A reader such as xargs takes a batch and then works on it for a while, so
 * time alone proves a hang only when there has been much of it. */
#define CHECK_GAP 4
#define PATIENCE 60

struct search {
    char link[SW_IO_TARGET_SIZE];
    bool found;
};

/* A pager takes the terminal out of line mode, and reads its pipe only when the user asks for more. Under
 * a seccomp filter the terminal is not asked, and the answer for a job that has one is `guess`. */
static bool job_awaits_a_key(bool guess)
{
    int terminal =
        (int)SW_SYSCALL(openat, AT_FDCWD, "/dev/tty", O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (terminal < 0)
        return false;
    struct termios modes = {.c_lflag = ICANON};
    pid_t foreground = -1;
    bool may_ask = !sw_agent.filtered;
    if (may_ask) {
        SW_SYSCALL(ioctl, terminal, TCGETS, &modes);
        SW_SYSCALL(ioctl, terminal, TIOCGPGRP, &foreground);
    }
    SW_SYSCALL(close, terminal);
    return may_ask ? !(modes.c_lflag & ICANON) && foreground == SW_SYSCALL(getpgid, 0) : guess;
}

static bool take_parent(char *line, void *pid)
{
    return !(*(uint64_t *)pid = sw_number_after(line, "PPid:\t", 0));
}

static bool add_switches(char *line, void *sum)
{
    *(uint64_t *)sum += sw_number_after(line, "voluntary_ctxt_switches:\t", 0);
    return true;
}

/* The mode of a descriptor's link says how the descriptor was opened. */
static bool seek_reading_end(int directory, const char *name, void *context)
{
    struct search *search = context;
    char link[sizeof search->link] = "";
    struct stat facts = {0};
    SW_SYSCALL(readlinkat, directory, name, link, sizeof link - 1);
    search->found = strcmp(link, search->link) == 0 &&
                    !SW_SYSCALL(newfstatat, directory, name, &facts, AT_SYMLINK_NOFOLLOW) &&
                    (facts.st_mode & (S_IRUSR | S_IWUSR)) == S_IRUSR;
    return !search->found;
}

static bool holds_reading_end(int process, int fd)
{
    struct search search = {0};
    char name[16];
    int own = sw_proc_open_descriptors();
    if (own < 0)
        return false;
    sw_put_text(name, sizeof name, "%d", fd);
    long length = SW_SYSCALL(readlinkat, own, name, search.link, sizeof search.link - 1);
    SW_SYSCALL(close, own);
    int theirs = length > 0 ? (int)SW_SYSCALL(openat, process, "fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (theirs < 0)
        return false;
    sw_list_directory(theirs, seek_reading_end, &search);
    SW_SYSCALL(close, theirs);
    return search.found;
}

/* Names the parent if the pipe is its to read, and it has not run since the last check. A parent that
 * computes alone on its core may never be switched out, hence its state. */
static bool find_sleeping_parent(struct sw_slow_call *call, char *name, size_t size)
{
    char room[128];
    uint64_t pid = 0, before = call->progress.parent_switches, switches = 0;
    sw_read_lines(sw_proc_directory, "status", room, sizeof room, take_parent, &pid);
    sw_put_text(room, sizeof room, "../%u", (unsigned)pid);
    int parent = (int)SW_SYSCALL(openat, sw_proc_directory, room, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (parent < 0)
        return false;
    sw_read_lines(parent, "status", room, sizeof room, add_switches, &switches);
    sw_read_text(parent, "status", room, sizeof room);
    call->progress.parent_switches = switches;
    bool found = switches && switches == before && strstr(room, "State:\tS") &&
                 holds_reading_end(parent, call->head.fd) && sw_read_text(parent, "comm", name, size) > 0;
    SW_SYSCALL(close, parent);
    name[strcspn(name, "\n")] = '\0';
    return found;
}

void sw_stuck_write_check(struct sw_slow_call *call, uint64_t now)
{
    struct sw_write_progress *progress = &call->progress;
    /* A writer is woken, and so uses CPU time, whenever its reader has made room. */
    uint64_t slow = sw_agent.settings.io_slow, cpu_ns = sw_thread_cpu_ns((int)call->state.tid);
    if (!progress->moved_ns || cpu_ns != progress->cpu_ns)
        *progress = (struct sw_write_progress){.cpu_ns = cpu_ns, .moved_ns = now, .checked_ns = now};
    if (now - progress->checked_ns < CHECK_GAP * slow)
        return;
    progress->checked_ns = now;
    char parent[sizeof call->head.reader] = "";
    bool hangs =
        find_sleeping_parent(call, parent, sizeof parent) || now - progress->moved_ns >= PATIENCE * slow;
    if (!hangs || job_awaits_a_key(!*parent))
        return;
    call->head.flags |= SW_IO_UNREAD;
    memcpy(call->head.reader, parent, sizeof parent);
}
