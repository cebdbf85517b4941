#include "injector/serve/own_recording.h"

#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "agent/abi/run.h"
#include "analyzers/base/files.h"
#include "analyzers/base/proc.h"
#include "injector/live_recording.h"
#include "injector/watched.h"

/* The kernel ends the line of a mapping with its path, and one name cannot be two files'. */
bool sw_maps_its_ring(const struct sw_member *member)
{
    char *ending = sw_format(" %llu ", (unsigned long long)member->file.st_ino);
    char *path = sw_format(" " SW_SHM_DIRECTORY "/%s\n", member->name);
    pid_t pid = (pid_t)member->view.header.pid;
    bool maps = sw_has_mapped(pid, path) && sw_has_mapped(pid, ending);
    free(path);
    free(ending);
    return maps;
}

/* A descriptor's link has the owner's write permission only if it is open for writing. */
static bool writes_a_recording(const char *link)
{
    struct stat status;
    char target[PATH_MAX] = "";
    return lstat(link, &status) == 0 && status.st_mode & S_IWUSR &&
           readlink(link, target, sizeof target - 1) > 0 && strstr(target, SW_RECORDING_SUFFIX);
}

/* A process that has changed its user, or its root, writes to a file that no path may lead its user to. The
 * watcher thread has descriptors of its own. */
static int open_through_watcher(const struct sw_member *member)
{
    char *pattern = sw_format("/proc/%u/task/*/comm", member->view.header.pid);
    glob_t threads = {0};
    glob(pattern, GLOB_NOSORT, NULL, &threads);
    free(pattern);
    int found = -1;
    for (size_t i = 0; found < 0 && i < threads.gl_pathc; i++) {
        char name[32], *path = threads.gl_pathv[i];
        if (!sw_read_small_file(path, name, sizeof name) || strcmp(name, SW_WATCHER_NAME "\n") != 0)
            continue;
        glob_t links = {0};
        memcpy(strrchr(path, '/'), "/fd/*", sizeof "/comm");
        glob(path, GLOB_NOSORT, NULL, &links);
        for (size_t j = 0; found < 0 && j < links.gl_pathc; j++)
            if (writes_a_recording(links.gl_pathv[j]))
                found = sw_if_recording_of(&member->view.header, sw_open_regular(links.gl_pathv[j]));
        globfree(&links);
    }
    globfree(&threads);
    return found;
}

/* The user must not be able to look into what was the server's memory. */
static bool become(const struct stat *owner)
{
    if (geteuid() != 0 || owner->st_uid == 0)
        return true;
    return setgroups(0, NULL) == 0 && setresgid(owner->st_gid, owner->st_gid, owner->st_gid) == 0 &&
           setresuid(owner->st_uid, owner->st_uid, owner->st_uid) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0;
}

/* One that began as root can still write to root's ring and recording. */
static bool become_user_of(uint32_t pid)
{
    char path[32];
    struct stat process;
    snprintf(path, sizeof path, "/proc/%u", pid);
    return stat(path, &process) != 0 || become(&process);
}

int sw_open_own_recording(const struct sw_member *member)
{
    const struct sw_ring *ring = &member->view.header;
    int file = sw_maps_its_ring(member) ? open_through_watcher(member) : -1;
    bool confined = become(&member->file);
    if (confined && file < 0)
        file = sw_open_recording_of(ring, member->file.st_uid);
    if (file >= 0 && !(confined && become_user_of(ring->pid))) {
        close(file);
        return -1;
    }
    return file;
}
