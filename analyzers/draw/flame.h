/* Flame graphs: one self-contained SVG that zooms, searches and explains itself. Names may be any bytes.
 * Context: tool. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#include "agent/abi/counters.h"

/* Where a frame's code comes from, which decides its colour. */
enum sw_frame_kind {
    SW_FRAME_KIND_PROGRAM,
    SW_FRAME_KIND_LIBRARY,
    SW_FRAME_KIND_KERNEL,
    SW_FRAME_KIND_JIT,
    SW_FRAME_KIND_OTHER
};

enum sw_flame_unit { SW_FLAME_COUNT, SW_FLAME_NANOSECONDS, SW_FLAME_BYTES };

enum sw_flame_unit sw_flame_unit_of(enum sw_unit unit);

struct sw_flame_frame {
    const char *name;
    enum sw_frame_kind origin;
};

struct sw_flame_stack {
    const struct sw_flame_frame *frames; /* outermost first */
    size_t depth;
    double value;       /* one that is not positive counts as nothing; so does such a `before` */
    const char *thread; /* or NULL; stacks with equal texts are of one thread */
    double before;      /* its value on the old side of a differential */
};

struct sw_flame {
    const char *title;
    const char *subtitle; /* or NULL */
    enum sw_flame_unit unit;
    const char *counted; /* what SW_FLAME_COUNT counts, such as "threads"; NULL for "samples" */
    const struct sw_flame_stack *stacks; /* in any order; equal ones are merged */
    size_t stack_count;

    /* The view that the file opens in, and draws for viewers without script. */
    bool inverted;     /* merged from the leaves */
    bool by_thread;    /* ignored if no stack has a thread */
    bool differential; /* widths from `value`, and colours from the change of share since `before` */
    const char *before_label, *after_label; /* the sides of a differential; NULL for "before" and "after" */
};

/* Returns false, with errno set, if memory ran out or the write failed. */
bool sw_flame_write_svg(FILE *out, const struct sw_flame *flame);
