/* Flame graphs: one self-contained SVG that zooms, searches and explains itself. Names may be any bytes.
 * Context: tool. */
#pragma once
#include "analyzers/profile/profile.h"

struct sw_flame {
    const char *title;
    const char *subtitle; /* or NULL */

    /* The view that the file opens in, and draws for viewers without script. */
    bool inverted;                          /* merged from the leaves */
    bool by_thread;                         /* ignored if no stack has a thread */
    const char *before_label, *after_label; /* the sides of a differential; NULL for "before" and "after" */
};

/* With `before`, a differential: widths from `after`, and colours from the change of share. The unit is that
 * of `after`. The two may be of different tracers. Returns false, with errno set, if the write failed. */
bool sw_flame_write_svg(FILE *out, const struct sw_profile *before, const struct sw_profile *after,
                        const struct sw_flame *flame);

/* A short form for a stream whose errors are checked later. */
void sw_profile_write_flame(FILE *out, const struct sw_profile *profile, const char *title,
                            const char *subtitle);
