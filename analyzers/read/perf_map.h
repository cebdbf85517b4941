/* Names of generated code, from the map that a runtime writes for perf. Context: tool.
 * A line is "START SIZE NAME". Lines carry no time, so an address that two names have held gets neither. */
#pragma once
#include <stdio.h>

#include "analyzers/read/recording.h"

/* After a recording's file name: the names that the reporter saved for it. */
#define SW_NAMES_SUFFIX ".map"

struct sw_generated_name {
    uint64_t address;
    char *name; /* NULL if no line covers the address */
    bool ambiguous;
};
typedef SW_ARRAY(struct sw_generated_name) sw_generated_names;

/* The addresses of generated code in the recording's stacks, in order and with no names yet. */
sw_generated_names sw_generated_addresses(const struct sw_recording *recording);
void sw_generated_sort(sw_generated_names *names);
void sw_generated_free(sw_generated_names *names);

/* Names them from the whole of a file, which need not be sane. One that is too large names nothing. */
bool sw_perf_map_read(int fd, sw_generated_names *names);
/* Writes a map that gives just these names. */
void sw_perf_map_write(FILE *out, const sw_generated_names *names);

/* Opens the map of the recording's process, if it is that user's and of that time. Returns it or -1. */
int sw_perf_map_open(const struct sw_recording *recording);
/* Opens the live map or the names saved beside the recording, whichever is fresher. */
int sw_perf_map_find(const struct sw_recording *recording);
