#include "injector/attach/target.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "agent/core/base/text.h"
#include "agent/watch/inspect/host.h"
#include "injector/attach/modules.h"
#include "injector/attach/recorder.h"

#define STATUS_SIZE 16384

struct sw_target sw_target;

static size_t read_memory(void *to, uintptr_t from, size_t size)
{
    struct iovec here = {to, size}, there = {(void *)from, size}; // NOLINT(performance-no-int-to-ptr)
    ssize_t copied = process_vm_readv(sw_target.reader, &here, 1, &there, 1, 0);
    return copied > 0 ? (size_t)copied : 0;
}

static uint64_t thread_cpu_ns(int tid)
{
    char text[96];
    sw_proc_read_task(tid, "schedstat", text, sizeof text);
    return strtoull(text, NULL, 10);
}

static void *allocate(size_t size)
{
    return calloc(1, size);
}

static const struct sw_host host = {
    .read_memory = read_memory,
    .module_at = sw_target_module_at,
    .frame_address = sw_target_frame_address,
    .thread_cpu_ns = thread_cpu_ns,
    .allocate = allocate,
    .release = free,
    .note = sw_record_note,
};

long sw_kernel_setting(const char *name)
{
    char path[128], text[32];
    sw_put_text(path, sizeof path, "/proc/sys/kernel/%s", name);
    sw_read_text(AT_FDCWD, path, text, sizeof text);
    return strtol(text, NULL, 10);
}

static bool is_alive(int tid)
{
    char text[128];
    const char *name_end = sw_proc_read_task(tid, "stat", text, sizeof text) > 0 ? strrchr(text, ')') : NULL;
    return name_end && name_end[1] && !strchr("ZX", name_end[2]);
}

size_t sw_target_each_thread(void (*visit)(int tid))
{
    int fd = openat(sw_proc_directory, "task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *tasks = fd < 0 ? NULL : fdopendir(fd);
    if (!tasks)
        return 0;
    size_t count = 0;
    for (const struct dirent *entry; (entry = readdir(tasks));) {
        int tid = (int)strtol(entry->d_name, NULL, 10);
        /* Only the main thread stays listed after its end. */
        if (!tid || (tid == sw_target.pid && !is_alive(tid)))
            continue;
        if (count++ == 0)
            sw_target.reader = tid;
        if (visit)
            visit(tid);
    }
    closedir(tasks);
    return count;
}

int sw_target_inner_tid(int tid)
{
    char status[STATUS_SIZE];
    sw_proc_read_task(tid, "status", status, sizeof status);
    const char *next = strstr(status, "\nNSpid:");
    for (next = next ? next + strlen("\nNSpid:") : ""; *next == '\t';) {
        char *end;
        tid = (int)strtol(next + 1, &end, 10);
        next = end;
    }
    return tid;
}

static void explain_refusal(const char *status, struct sw_error *error)
{
    int pid = sw_target.pid;
    uint64_t uid = sw_number_after(status, "\nUid:", 0), gid = sw_number_after(status, "\nGid:", 0);
    long scope = sw_kernel_setting("yama/ptrace_scope");
    struct stat file;
    /* The kernel gives root the files of a process that is not dumpable. */
    bool dumpable = fstatat(sw_proc_directory, "status", &file, 0) != 0 || file.st_uid == uid;
    if (scope >= 3)
        sw_fail(error,
                "cannot attach to %d: kernel.yama.ptrace_scope is 3, which forbids it until a reboot; "
                "start the program under selfwatch",
                pid);
    else if (uid != getuid() || gid != getgid())
        sw_fail(error,
                "cannot attach to %d: it runs as uid %lu and gid %lu, and you are uid %u and gid %u; "
                "run selfwatch as that user, or with CAP_SYS_PTRACE (sudo)",
                pid, uid, gid, getuid(), getgid());
    else if (!dumpable)
        sw_fail(error,
                "cannot attach to %d: it is not dumpable, as after a change of user or PR_SET_DUMPABLE; "
                "run selfwatch with CAP_SYS_PTRACE (sudo)",
                pid);
    else if (scope > 0)
        sw_fail(error,
                "cannot attach to %d: kernel.yama.ptrace_scope is %ld; run selfwatch with CAP_SYS_PTRACE "
                "(sudo), or `sysctl kernel.yama.ptrace_scope=0`",
                pid, scope);
    else
        sw_fail(error,
                "cannot attach to %d: its memory may not be read; it may have capabilities that you lack, or "
                "a sandbox forbids it; run selfwatch with CAP_SYS_PTRACE (sudo, or --cap-add in a container)",
                pid);
}

bool sw_target_open(int pid, struct sw_error *error)
{
    char text[256], status[STATUS_SIZE];
    sw_put_text(text, sizeof text, "/proc/%d", pid);
    sw_target = (struct sw_target){pid, pid};
    sw_host = &host;
    sw_proc_directory = open(text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (sw_read_text(sw_proc_directory, "status", status, sizeof status) <= 0 || !sw_target_each_thread(NULL))
        return sw_fail(error, "cannot attach to %d: no such process is running, or /proc hides it from you",
                       pid);
    uint64_t process = sw_number_after(status, "\nTgid:", (uint64_t)pid);
    if (process != (uint64_t)pid)
        return sw_fail(error, "cannot attach to %d: it is a thread; its process is %lu", pid, process);
    /* Nothing is mapped at 0, but permission is checked first. */
    errno = 0;
    bool readable = sw_read_memory(text, 0, 1) || errno == EFAULT;
    if (readable && sw_proc_read_task(sw_target.reader, "syscall", text, sizeof text) > 0)
        return true;
    explain_refusal(status, error);
    return false;
}
