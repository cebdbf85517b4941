/* Code that is never the answer: allocators, the C, C++ and Rust runtimes, and their usual thin wrappers.
 * Context: tool. */
#pragma once
#include "analyzers/read/symbols.h"

/* `name` is a file's name without its folders. */
bool sw_is_runtime_module(const char *name);
bool sw_is_runtime_code(const struct sw_location *location);
