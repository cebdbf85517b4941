/* Finds the function that a user named, so that the agent need not. Context: tool. */
#pragma once
#include <stdbool.h>

#include "agent/abi/functions.h"
#include "analyzers/base/error.h"
#include "injector/launch/libraries.h"

/* `name` is a plain name or a symbol, followed by @0xADDRESS to choose among several. The first of `files` is
 * the executable. */
bool sw_function_find(const sw_paths *files, const char *name, struct sw_function_place *place,
                      struct sw_error *error);
