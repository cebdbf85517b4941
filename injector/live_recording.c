#include "injector/live_recording.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/abi/run.h"
#include "analyzers/base/files.h"
#include "analyzers/base/output.h"
#include "analyzers/base/proc.h"
#include "analyzers/run/listing.h"
#include "injector/privileges.h"
#include "injector/watched.h"

/* A process that has called exec has several recordings. Returns `file`, or closes it and returns -1. */
static int keep_if_recording_of(const struct sw_ring *ring, int file)
{
    if (file < 0)
        return -1;
    struct sw_process_head head = sw_read_process_head(sw_reader_adopt(fcntl(file, F_DUPFD_CLOEXEC, 0)));
    if (head.pid && head.pid == ring->pid && head.realtime_ns == ring->started_realtime_ns)
        return file;
    close(file);
    return -1;
}

static int open_if_owned(const char *folder, const char *name, uid_t owner)
{
    SW_AUTO_FREE char *path = sw_format("%s%s", folder, name);
    struct stat status;
    int file = sw_file_open(AT_FDCWD, path);
    if (file < 0 || (fstat(file, &status) == 0 && status.st_uid == owner))
        return file;
    close(file);
    return -1;
}

static int open_in_output(const struct sw_ring *ring, uid_t owner)
{
    struct sw_listing listing = {0};
    sw_list_run(&listing, ring->output);
    int file = -1;
    SW_EACH(name, &listing.names)
        if (file < 0 && sw_may_be_recording_of(*name, ring->pid))
            file = keep_if_recording_of(ring, open_if_owned(listing.folder, *name, owner));
    sw_listing_free(&listing);
    return file;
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
static int open_through_watcher(const struct sw_ring *ring)
{
    SW_AUTO_FREE char *pattern = sw_format("/proc/%u/task/*/comm", ring->pid);
    glob_t threads = {0};
    glob(pattern, GLOB_NOSORT, NULL, &threads);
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
                found = keep_if_recording_of(ring, sw_open_regular(links.gl_pathv[j]));
        globfree(&links);
    }
    globfree(&threads);
    return found;
}

/* A process that began as root and changed its user can still write to its ring and recording. */
static bool become_user_of(uint32_t pid)
{
    SW_AUTO_FREE char *path = sw_format("/proc/%u", pid);
    struct stat process;
    return stat(path, &process) != 0 || sw_become_owner(&process);
}

int sw_open_live_recording(const struct sw_ring *ring, const char *name, const struct stat *file)
{
    int recording = sw_maps_ring((pid_t)ring->pid, name, file->st_ino) ? open_through_watcher(ring) : -1;
    bool confined = sw_become_owner(file);
    if (confined && recording < 0)
        recording = open_in_output(ring, file->st_uid);
    if (confined && become_user_of(ring->pid))
        return recording < 0 ? -ENOENT : recording;
    if (recording >= 0)
        close(recording);
    return -EPERM;
}
