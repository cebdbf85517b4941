/* Reads the inputs of `selfwatch flame`, of whatever kinds, into one collection. Context: tool. */
#pragma once
#include "analyzers/formats/import/collection.h"
#include "injector/flame/measure.h"

/* Set the first group of members and zero the rest to begin. */
struct sw_gathering {
    struct sw_collection collection;
    const struct sw_text_format *format; /* NULL to recognise each input's */
    const char *event, *unit;            /* as the user gave them, or NULL */

    struct sw_measure measure;
    size_t unread_lines, stackless_threads;
    size_t text_count; /* of the texts that gave stacks */
    bool is_differential;
    char *unitless_input; /* the first whose unit nothing tells, or NULL */
};

/* "-" is standard input. Fails if there is nothing to draw. `error` must not be NULL. */
bool sw_gather(struct sw_gathering *gathering, char *const *paths, size_t count, struct sw_error *error);
void sw_gathering_free(struct sw_gathering *gathering);
