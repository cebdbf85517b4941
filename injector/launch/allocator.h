/* Tells whether a program can be run with `allocator = mimalloc`. Context: tool. */
#pragma once
#include "injector/launch/program.h"

/* NULL if it can; otherwise the reason, for the caller to free. */
char *sw_mimalloc_obstacle(const struct sw_program *program);
