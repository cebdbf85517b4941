/* Which recordings a run has. Context: tool. The reader library links this, so it uses no JSON. */
#pragma once
#include <dirent.h>

#include "analyzers/base/memory.h"
#include "analyzers/read/reader.h"

/* All zeros is an empty listing. Free it even after a failure, or if memory ran out under sw_try. */
struct sw_listing {
    SW_ARRAY(char *) names;   /* in the directory's own order */
    char *folder;             /* from sw_list_run: the path to put before a name, with its slash */
    bool is_output_directory; /* from sw_list_run: the folder is recordings/ */
    DIR *stream;              /* private */
};

bool sw_is_recording_name(const char *name);
/* By the name alone, which saves opening the recordings of other processes. */
bool sw_may_be_recording_of(const char *name, uint32_t pid);

/* Lists an output directory's recordings/, or else the directory itself. Returns 0 or -errno. */
int sw_list_run(struct sw_listing *listing, const char *directory);
/* Lists a folder that is open already, and leaves it open. Returns 0 or -errno; so may `folder` be. */
int sw_list_recordings(struct sw_listing *listing, int folder);
void sw_listing_free(struct sw_listing *listing);

/* Reads only a recording's first record, and closes the reader. The pid is 0 if that record is lost. */
struct sw_process_head sw_read_process_head(struct sw_reader *reader);
