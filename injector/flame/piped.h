/* A recording on standard input, which is read more than once and so needs a file. Context: tool. */
#pragma once
#include <stdbool.h>
#include <stdio.h>

#include "analyzers/base/error.h"

struct sw_piped_recording {
    FILE *file; /* closing it removes it */
    char path[32];
};

/* Consumes nothing. */
bool sw_stdin_is_recording(void);
bool sw_piped_recording_save(struct sw_piped_recording *piped, struct sw_error *error);
