/* What selfwatch was started with, which a command gets back.
 * Context: tool. */
#pragma once
#include <sys/types.h>

#include "analyzers/base/error.h"

struct sw_origin_state {
    char *directory; /* NULL if it has no name */
    char **environment;
    mode_t umask;
};

/* Call before any of this state changes, and before there are threads. The copy lasts as long as the process.
 */
void sw_origin_take(struct sw_origin_state *origin);

/* For a process that is about to become a command: restores it all, without whatever would have the command
 * watched, and with every signal at its default. */
bool sw_origin_enter(const struct sw_origin_state *origin, struct sw_error *error);
