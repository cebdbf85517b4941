/* Tells whether a program can be run with `allocator = mimalloc`. Context: tool. */
#pragma once
#include "injector/launch/program.h"

#define SW_MIMALLOC_REMEDY "install libmimalloc2.0 or libmimalloc3"

/* `*file` is the version that loads, or else the first that was tried. */
bool sw_mimalloc_loads(const char **file, struct sw_error *error);

bool sw_mimalloc_is_usable(const struct sw_program *program, struct sw_error *error);
