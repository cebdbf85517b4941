#include "injector/actions/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "analyzers/base/proc.h"

#define ATTEMPTS 3 /* /proc/locks can skip a line while locks come and go */

struct lock {
    char type[16], access[16], pid[16], file[64];
};

/* "3: FLOCK  ADVISORY  WRITE 4242 fe:01:1234 0 EOF" */
static bool parse_lock(const char *line, struct lock *lock)
{
    return sscanf(line, "%*s %15s %*s %15s %15s %63s", lock->type, lock->access, lock->pid, lock->file) == 4;
}

/* On btrfs and overlayfs, stat's device is not the one in /proc/locks. A lock of our own, of a sort that does
 * not meet the writer's, shows how the kernel spells the file. */
static bool spell_file(int recording, struct lock *ours)
{
    char path[48], text[1024];
    snprintf(path, sizeof path, "/proc/self/fdinfo/%d", recording);
    if (fcntl(recording, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK}) != 0)
        return false;
    const char *line = sw_read_small_file(path, text, sizeof text) ? strstr(text, "\nlock:") : NULL;
    fcntl(recording, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
    return line && parse_lock(line + strlen("\nlock:"), ours);
}

static pid_t listed_holder(const char *file)
{
    FILE *locks = fopen("/proc/locks", "re");
    if (!locks)
        return -1;
    pid_t holder = -1;
    struct lock lock;
    for (char line[256]; holder <= 0 && fgets(line, sizeof line, locks);)
        if (parse_lock(line, &lock) && strcmp(lock.type, "FLOCK") == 0 && strcmp(lock.access, "WRITE") == 0 &&
            strcmp(lock.file, file) == 0)
            holder = (pid_t)strtol(lock.pid, NULL, 10);
    fclose(locks);
    return holder > 0 ? holder : -1;
}

static bool is_written(int recording)
{
    if (flock(recording, LOCK_SH | LOCK_NB) != 0)
        return true;
    flock(recording, LOCK_UN);
    return false;
}

/* The last number of NSpid is the pid in the process's own namespace. */
static bool knows_itself_as(pid_t pid, uint32_t own_pid)
{
    char path[32], text[16384];
    snprintf(path, sizeof path, "/proc/%d/status", pid);
    char *line = sw_read_small_file(path, text, sizeof text) ? strstr(text, "\nNSpid:\t") : NULL;
    if (!line)
        return (uint32_t)pid == own_pid;
    *strchrnul(line + 1, '\n') = '\0';
    return strtoul(strrchr(line, '\t'), NULL, 10) == own_pid;
}

/* Returns the pid as /proc numbers it. */
static pid_t find_writer(int recording, uint32_t own_pid)
{
    struct lock ours;
    if (recording < 0)
        return -1;
    bool spelled = spell_file(recording, &ours);
    for (int attempt = 0; attempt < ATTEMPTS && is_written(recording); attempt++) {
        pid_t holder = spelled ? listed_holder(ours.file) : -1;
        if (holder > 0 && knows_itself_as(holder, own_pid))
            return holder;
    }
    return is_written(recording) ? -1 : 0;
}

pid_t sw_writer_pid(int recording, uint32_t own_pid)
{
    pid_t writer = find_writer(recording, own_pid);
    char self[16] = "";
    bool proc_is_ours =
        readlink("/proc/self", self, sizeof self - 1) > 0 && strtol(self, NULL, 10) == getpid();
    return writer > 0 && !proc_is_ours ? -1 : writer;
}

bool sw_writer_signal(int recording, uint32_t own_pid, int signal, struct sw_error *error)
{
    char path[32];
    pid_t writer = find_writer(recording, own_pid);
    snprintf(path, sizeof path, "/proc/%d", writer);
    /* The directory serves as a pidfd. If the lock is still held once it is open, it is the writer's. */
    int handle = writer > 0 ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    int number = ENOENT;
    if (recording >= 0 && !is_written(recording))
        number = ESRCH;
    else if (handle >= 0)
        number = syscall(SYS_pidfd_send_signal, handle, signal, NULL, 0) == 0 ? 0 : errno;
    if (handle >= 0)
        close(handle);
    switch (number) {
    case 0:
        return true;
    case ESRCH:
        return sw_fail(error, "the process had ended, or was no longer watched");
    case ENOENT:
        return sw_fail(
            error,
            "the process could not be identified; it may be in a pid namespace that selfwatch cannot see");
    case ENOSYS:
        return sw_fail(error, "the kernel has no pidfd_send_signal, which needs Linux 5.1");
    default:
        return sw_fail(error, "%s", strerror(number));
    }
}
