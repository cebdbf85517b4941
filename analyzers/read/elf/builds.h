/* Files known by their build id alone: anywhere under the user's folders, held open, or on a debuginfod
 * server. Context: tool. What these offer is a candidate, which the caller checks. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "analyzers/base/memory.h"

struct sw_build_file {
    char *path;
    uint8_t id[32];
    size_t id_size;
    bool has_code; /* a separate debug file has none */
    int held;      /* the descriptor that `path` leads to, or -1 */
};

/* All zeros is an empty list. */
struct sw_builds {
    SW_ARRAY(struct sw_build_file) files;
    bool scanned;
    size_t held_count;
};

/* Lists the ELF files under the folders, the first time. */
void sw_builds_scan(struct sw_builds *builds, char *const *folders, size_t count);
/* Keeps a file that may soon have no path, if there is room. `fd` stays the caller's. */
void sw_builds_hold(struct sw_builds *builds, int fd);
/* The files of one build: pass NULL, then each result, until it is NULL. */
const struct sw_build_file *sw_builds_find(const struct sw_builds *builds, const uint8_t *id, size_t id_size,
                                           const struct sw_build_file *after);
void sw_builds_free(struct sw_builds *builds);

/* Downloads the build's debug file, only if DEBUGINFOD_URLS names a server. Returns its path, to be freed, or
 * NULL. */
char *sw_builds_download(const uint8_t *id, size_t id_size);
