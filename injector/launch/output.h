/* The output directory of one run.
 * Context: tool. */
#pragma once
#include <limits.h>
#include <stdbool.h>

#include "analyzers/base/error.h"

struct sw_output {
    char shown[PATH_MAX]; /* as the user would type it */
    char absolute[PATH_MAX];
    int recordings; /* the folder, open */
    bool made_by_us;
    bool is_dated; /* selfwatch-PROGRAM-DATE-TIME, perhaps beside earlier runs */
};

/* `asked` is empty for the default name. */
bool sw_output_make(const char *asked, const char *program, struct sw_output *output, struct sw_error *error);

/* Removes what sw_output_make made, as far as it is still empty. */
void sw_output_discard(const struct sw_output *output);

/* A program's name, cut down to what is harmless in a file name. */
struct sw_file_word {
    char text[64];
};
struct sw_file_word sw_file_word(const char *program);
