/* Heap snapshots and folded profiles read from text, and compared. Context: tool. */
#pragma once
#include <stdbool.h>
#include <stdio.h>

#include "analyzers/read/memory.h"

#define SW_HEAP_FORMAT 1

struct sw_text_frame {
    const char *function, *module; /* the module is "" in a folded profile */
};

struct sw_text_site {
    double value, error;
    const char *source;
    SW_ARRAY(struct sw_text_frame) frames; /* innermost first */
};

struct sw_text_profile {
    bool is_heap;
    double sample_bytes;
    SW_ARRAY(const char *) builds; /* "ID MODULE" */
    SW_ARRAY(struct sw_text_site) sites;
    char *text; /* which the rest points into */
};

/* Returns NULL, or why the text is refused, to free. Either way, free the profile. */
char *sw_text_profile_read(struct sw_text_profile *profile, const char *text, size_t size);
void sw_text_profile_free(struct sw_text_profile *profile);

/* Both must be of one sort. */
void sw_write_comparison(FILE *out, const struct sw_text_profile *old, const struct sw_text_profile *new);
