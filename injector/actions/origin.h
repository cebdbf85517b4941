/* What selfwatch was started with, which a command gets back.
 * Context: tool. */
#pragma once
#include <sys/types.h>

struct sw_origin_state {
    char *directory; /* NULL if it has no name */
    char **environment;
    mode_t umask;
};

/* Call before any of it is changed, and before there are threads. It lasts as long as the process. */
void sw_origin_take(struct sw_origin_state *origin);

/* For a process that is about to become a command: restores it all, without whatever would have the command
 * watched, and with every signal at its default. Returns 0, or the errno of entering the directory. */
int sw_origin_enter(const struct sw_origin_state *origin);
