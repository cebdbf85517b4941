#include "injector/launch/tally.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "agent/abi/kill_log.h"
#include "analyzers/read/ring_reader.h"

#define SETTING_UP_S 60

struct path {
    char text[sizeof SW_SHM_DIRECTORY "/" SW_TALLY_PREFIX + SW_RUN_ID_DIGITS];
};

static struct path tally_path(const char *run_id)
{
    struct path path;
    snprintf(path.text, sizeof path.text, SW_SHM_DIRECTORY "/" SW_TALLY_PREFIX "%.*s", SW_RUN_ID_DIGITS,
             run_id);
    return path;
}

static bool add_kill_log(int tally)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t began_ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    return posix_fallocate(tally, 0, sizeof(struct sw_tally_file)) == 0 &&
           pwrite(tally, &began_ns, sizeof began_ns, offsetof(struct sw_tally_file, kills.began_ns)) > 0;
}

/* The launcher and reporter hold a record lock, which is apart from the agents' flock. It keeps the tally
 * from being swept while no watched process has it. */
int sw_tally_create(const char *run_id)
{
    struct rlimit file_size = {0}; /* going past it raises SIGXFSZ, which the program would get */
    if (getrlimit(RLIMIT_FSIZE, &file_size) == 0 && file_size.rlim_cur < sizeof(struct sw_tally))
        return -1;
    int tally = open(tally_path(run_id).text, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (tally < 0)
        return -1;
    fcntl(tally, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK});
    if ((file_size.rlim_cur >= sizeof(struct sw_tally_file) && add_kill_log(tally)) ||
        posix_fallocate(tally, 0, sizeof(struct sw_tally)) == 0)
        return tally;
    sw_tally_remove(run_id);
    close(tally);
    return -1;
}

bool sw_tally_read(int tally, struct sw_tally *copy)
{
    return pread(tally, copy, sizeof *copy, 0) == sizeof *copy;
}

const struct sw_kill_log *sw_tally_map_kills(int tally)
{
    struct stat status;
    if (fstat(tally, &status) != 0 || status.st_size < (off_t)sizeof(struct sw_tally_file))
        return NULL;
    const struct sw_tally_file *file = mmap(NULL, sizeof *file, PROT_READ, MAP_SHARED, tally, 0);
    return file == MAP_FAILED ? NULL : &file->kills;
}

void sw_tally_remove(const char *run_id)
{
    unlink(tally_path(run_id).text);
}

static bool is_stale_tally(int tally, const struct stat *file)
{
    struct flock holder = {.l_type = F_WRLCK};
    if (file->st_size == 0 && time(NULL) - file->st_mtime < SETTING_UP_S)
        return false;
    return fcntl(tally, F_OFD_GETLK, &holder) == 0 && holder.l_type == F_UNLCK && !sw_shm_is_held(tally);
}

static void sweep_tally(void *context, const struct sw_shm_file *file)
{
    (void)context;
    if (is_stale_tally(file->descriptor, &file->stat))
        unlinkat(file->directory, file->name, 0);
}

static void sweep_ring(void *context, const struct sw_shm_file *file)
{
    /* A process killed while it made its ring leaves no magic, and its lock may outlast it briefly. */
    long pid = strtol(file->name + strlen(SW_RING_PREFIX), NULL, 10);
    if (context && pid == *(const pid_t *)context)
        unlinkat(file->directory, file->name, 0);
    bool set_up = sw_ring_has_magic(file->descriptor) || time(NULL) - file->stat.st_mtime >= SETTING_UP_S;
    if (set_up && !sw_shm_is_held(file->descriptor))
        unlinkat(file->directory, file->name, 0);
}

void sw_sweep_shared_memory(void)
{
    sw_shm_each(SW_SHM_DIRECTORY, SW_RING_PREFIX, sweep_ring, NULL);
    sw_shm_each(SW_SHM_DIRECTORY, SW_TALLY_PREFIX, sweep_tally, NULL);
}

void sw_remove_ring_of(pid_t ended)
{
    sw_shm_each(SW_SHM_DIRECTORY, SW_RING_PREFIX, sweep_ring, &ended);
}
