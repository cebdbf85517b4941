/* Flame graphs: one self-contained SVG that zooms, searches and explains itself. Names may be any bytes.
 * Context: tool. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

/* Where a frame's code comes from, which decides its colour. */
enum sw_flame_origin { SW_FLAME_PROGRAM, SW_FLAME_LIBRARY, SW_FLAME_KERNEL, SW_FLAME_JIT, SW_FLAME_OTHER };

enum sw_flame_unit { SW_FLAME_COUNT, SW_FLAME_NANOSECONDS, SW_FLAME_BYTES };

struct sw_flame_frame {
    const char *name;
    enum sw_flame_origin origin;
};

struct sw_flame_stack {
    const struct sw_flame_frame *frames; /* outermost first */
    size_t depth;
    double value; /* a stack whose value is not positive is left out */
};

struct sw_flame {
    const char *title;
    const char *subtitle; /* or NULL */
    enum sw_flame_unit unit;
    const char *counted; /* what SW_FLAME_COUNT counts, such as "threads"; NULL for "samples" */
    const struct sw_flame_stack *stacks; /* in any order; equal ones are merged */
    size_t stack_count;
};

/* Returns false, with errno set, if memory ran out or the write failed. */
bool sw_flame_write_svg(FILE *out, const struct sw_flame *flame);
