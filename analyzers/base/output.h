/* Files of an output directory: private, replaced atomically, and never reached through a symbolic link.
 * Context: tool. Functions that return int give 0 or a descriptor, or else -errno. */
#pragma once
#include <stdbool.h>
#include <stdio.h>

#include "analyzers/base/buffer.h"
#include "analyzers/base/memory.h"

/* Files composed in memory, to be saved together. All zeros is an empty bundle. */
struct sw_bundled_file {
    char *name;
    struct sw_buffer contents;
};
struct sw_bundle {
    SW_ARRAY(struct sw_bundled_file *) files;
};

/* A stream for a new file. The bundle closes it. */
FILE *sw_bundle_add(struct sw_bundle *bundle, const char *name);
void sw_bundle_free(struct sw_bundle *bundle);

/* Saves each file in `folder`, in the order added. */
int sw_bundle_save(const struct sw_bundle *bundle, int folder);
/* Saves them in `parent`/`name`, a folder that appears complete or not at all. */
int sw_bundle_save_as(const struct sw_bundle *bundle, int parent, const char *name);

int sw_folder_open(int parent, const char *name);
int sw_folder_make(int parent, const char *name);
/* Opens a regular file for reading; anything else, such as a FIFO, is -EINVAL. */
int sw_file_open(int folder, const char *name);
