/* Heap snapshots and folded profiles read from text, and compared. Context: tool. */
#pragma once
#include <stdbool.h>
#include <stdio.h>

#include "agent/abi/counters.h"
#include "analyzers/base/memory.h"

#define SW_HEAP_FORMAT 1

/* The modules of frames that have no file. */
#define SW_KERNEL_MODULE "[kernel]"
#define SW_JIT_MODULE "[JIT]"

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
    enum sw_unit unit;   /* SW_UNIT_COUNT if it is not known */
    const char *counted; /* as in a profile */
    bool is_recorded;    /* it was gathered from recordings, so the two above are known */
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
/* The same as a differential flame graph. Returns false, with errno set, if the write failed. */
bool sw_draw_comparison(FILE *out, const struct sw_text_profile *old, const struct sw_text_profile *new,
                        const char *old_name, const char *new_name);
