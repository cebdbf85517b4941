/* What was learnt from the files of modules, kept beside the recordings for when those files are gone.
 * Context: tool. All zeros is an empty store. The file is untrusted, and so is every answer.
 *
 * After a line that names the format, each line is BUILD:QUESTION, a rank and an answer, parted by tabs. */
#pragma once
#include <stdio.h>

#include "analyzers/base/map.h"
#include "analyzers/read/elf/module.h"

#define SW_KEPT_NAMES_FILE "names.tsv"
#define SW_KEPT_NAMES_MAX_BYTES (8U << 20)

/* How much an answer tells. A higher rank replaces a lower one, and is the last to be left out. */
enum sw_kept_rank { SW_KEPT_NOTHING, SW_KEPT_OFFSET, SW_KEPT_NAME, SW_KEPT_DETAIL };

struct sw_kept_answer {
    enum sw_kept_rank rank;
    char *text;
};

struct sw_kept_names {
    struct sw_interner keys;
    SW_ARRAY(struct sw_kept_answer) answers; /* in step with keys */
    struct sw_map by_key;                    /* from a key's hash to its index, plus one */
    size_t bytes[SW_KEPT_DETAIL + 1];        /* by rank */
    bool changed;                            /* by sw_kept_put, since the last write */
};

/* Valid until the next change. The rank is SW_KEPT_NOTHING if there is no answer. */
struct sw_kept_answer sw_kept_get(const struct sw_kept_names *kept, const struct sw_module *module,
                                  const char *question);
/* Does nothing if the store is full, the build cannot be told from others, or a text would break its line. */
void sw_kept_put(struct sw_kept_names *kept, const struct sw_module *module, const char *question,
                 enum sw_kept_rank rank, const char *answer);

/* Adds what the file in `folder` holds, if there is one. Damaged lines are passed over. */
void sw_kept_load(struct sw_kept_names *kept, int folder);
/* Writes at most `limit` bytes. */
void sw_kept_write(struct sw_kept_names *kept, FILE *out, size_t limit);
void sw_kept_names_free(struct sw_kept_names *kept);
