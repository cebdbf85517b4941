/* Tells whether a program can be run with `allocator = mimalloc`. Context: tool. */
#pragma once
#include "injector/launch/program.h"

bool sw_mimalloc_is_usable(const struct sw_program *program, struct sw_error *error);
