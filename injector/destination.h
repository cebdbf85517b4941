/* Where a command's result goes: standard output, or the file of -o. Context: tool. One at a time. */
#pragma once
#include <stdbool.h>
#include <stdio.h>

struct sw_destination {
    FILE *stream;
    const char *label;
    char *draft, *target; /* NULL unless a regular file is to be replaced */
};

/* NULL or "-" is standard output. Says what is wrong and returns false. */
bool sw_destination_open(struct sw_destination *destination, const char *path);
/* A regular file is made or replaced only now, and only if the result is `complete` and was all written.
 * Returns whether both hold, and says why a write failed. */
bool sw_destination_close(struct sw_destination *destination, bool complete);
