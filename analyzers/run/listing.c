#include "analyzers/run/listing.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/abi/run.h"

bool sw_is_recording_name(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot && strcmp(dot, SW_RECORDING_SUFFIX) == 0;
}

bool sw_may_be_recording_of(const char *name, uint32_t pid)
{
    char mark[16];
    snprintf(mark, sizeof mark, "-%u", pid);
    return strstr(name, mark) != NULL;
}

static int list(struct sw_listing *listing, int parent, const char *path)
{
    int folder = openat(parent, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return -errno;
    if (!(listing->stream = fdopendir(folder))) {
        int error = errno;
        close(folder);
        return -error;
    }
    for (const struct dirent *entry; (entry = readdir(listing->stream));)
        if (sw_is_recording_name(entry->d_name)) {
            char **name = SW_PUSH(&listing->names);
            *name = sw_copy_text(entry->d_name);
        }
    closedir(listing->stream);
    listing->stream = NULL;
    return 0;
}

int sw_list_recordings(struct sw_listing *listing, int folder)
{
    return folder < 0 ? folder : list(listing, folder, ".");
}

int sw_list_run(struct sw_listing *listing, const char *directory)
{
    int length = (int)strlen(directory);
    while (length && directory[length - 1] == '/')
        length--;
    listing->folder = sw_format("%.*s/" SW_RECORDINGS_FOLDER "/", length, directory);
    int result = list(listing, AT_FDCWD, listing->folder);
    listing->is_output_directory = result == 0;
    if (result != -ENOENT && result != -ENOTDIR)
        return result;
    listing->folder[length + 1] = '\0';
    return list(listing, AT_FDCWD, listing->folder);
}

void sw_listing_free(struct sw_listing *listing)
{
    if (listing->stream)
        closedir(listing->stream);
    SW_EACH(name, &listing->names)
        free(*name);
    free(listing->names.items);
    free(listing->folder);
    *listing = (struct sw_listing){0};
}

struct sw_process_head sw_read_process_head(struct sw_reader *reader)
{
    struct sw_process_head head = {0};
    if (!reader)
        sw_out_of_memory();
    struct sw_record record;
    if (sw_reader_next(reader, &record) == SW_READ_RECORD && record.kind == SW_RECORD_PROCESS)
        head = *(const struct sw_process_head *)record.head;
    sw_reader_close(reader);
    return head;
}
