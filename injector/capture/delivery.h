/* Gets the report of a capture to the user. Context: tool. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "analyzers/base/error.h"

/* Prints the report of the request with this ticket, which it builds itself if no launcher does.
 * Root becomes the owner of the output directory, for good. */
bool sw_deliver_report(const char *output, uint64_t ticket, struct sw_error *error);
