/* Where a command's result goes: standard output, or the file of -o. Context: tool. One at a time. */
#pragma once
#include <stdbool.h>
#include <stdio.h>

#include "analyzers/base/error.h"

struct sw_destination {
    FILE *stream;
    const char *label;
    char *draft, *target; /* NULL unless a regular file is to be replaced */
};

/* Whether writing to `path`, which may be NULL, would replace one of the inputs. "-" is standard input. */
bool sw_destination_is_input(const char *path, char *const *inputs, size_t count);

/* Every command that writes a file of the user's choice opens it here, so none overwrites a recording.
 * NULL or "-" is standard output. */
bool sw_destination_open(struct sw_destination *destination, const char *path, struct sw_error *error);
/* A regular file is made or replaced only now, and only if the result is `complete` and was all written.
 * Fails if a write did. */
bool sw_destination_close(struct sw_destination *destination, bool complete, struct sw_error *error);
