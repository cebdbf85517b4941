#include "injector/live_recording.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/abi/run.h"
#include "analyzers/base/output.h"

/* A process that has called exec has several recordings. */
int sw_if_recording_of(const struct sw_ring *ring, int file)
{
    if (file < 0)
        return -1;
    struct sw_reader *reader = sw_reader_adopt(fcntl(file, F_DUPFD_CLOEXEC, 0));
    struct sw_record record;
    bool begins =
        reader && sw_reader_next(reader, &record) == SW_READ_RECORD && record.kind == SW_RECORD_PROCESS;
    const struct sw_process_head *head = begins ? record.head : NULL;
    bool belongs = head && head->pid == ring->pid && head->realtime_ns == ring->started_realtime_ns;
    sw_reader_close(reader);
    if (belongs)
        return file;
    close(file);
    return -1;
}

static int open_if_owned(int folder, const char *name, uid_t owner)
{
    struct stat status;
    int file = sw_file_open(folder, name);
    if (file < 0 || (fstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
                     (owner == SW_ANY_OWNER || status.st_uid == owner)))
        return file;
    close(file);
    return -1;
}

int sw_open_recording_of(const struct sw_ring *ring, uid_t owner)
{
    char *path = sw_format("%s/" SW_RECORDINGS_FOLDER, ring->output), *mark = sw_format("-%u", ring->pid);
    DIR *folder = opendir(path);
    int file = -1;
    for (const struct dirent *entry; folder && file < 0 && (entry = readdir(folder));)
        if (strstr(entry->d_name, mark) && strstr(entry->d_name, SW_RECORDING_SUFFIX))
            file = sw_if_recording_of(ring, open_if_owned(dirfd(folder), entry->d_name, owner));
    if (folder)
        closedir(folder);
    free(mark);
    free(path);
    return file;
}

void sw_name_generated_code(struct sw_symbols *symbols, const struct sw_recording *recording)
{
    int map = sw_perf_map_open(recording);
    if (map < 0)
        return;
    sw_generated_names names = sw_generated_addresses(recording);
    if (names.count && sw_perf_map_read(map, &names))
        sw_symbols_name_generated(symbols, recording, &names);
    sw_generated_free(&names);
    close(map);
}
