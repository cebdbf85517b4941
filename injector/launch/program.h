/* Finds a program as a shell would, and tells whether the agent can be loaded into it.
 * Context: tool. */
#pragma once
#include <limits.h>
#include <stdbool.h>

#include "analyzers/base/error.h"

struct sw_obstacle {
    const char *reason; /* follows "FILE " */
    const char *remedy;
    bool preload_is_harmless; /* the agent can still reach the programs that it starts */
};

struct sw_program {
    char binary[PATH_MAX];              /* what the kernel loads: the program, or its #! interpreter */
    const struct sw_obstacle *obstacle; /* NULL if none is known */
    bool is_elf, has_symbols, has_lines;
    bool loads_asan;           /* AddressSanitizer, as a shared library */
    char build_id[2 * 64 + 1]; /* in hex; may be empty */
};

/* Searches PATH unless the name has a slash. */
bool sw_program_find(const char *name, char path[PATH_MAX], struct sw_error *error);

void sw_program_inspect(const char *path, struct sw_program *program);

/* Fills in why a program could not be started, from an errno or -errno. Returns false. */
bool sw_program_fail(const char *name, int number, struct sw_error *error);
/* The exit status for an error of sw_program_find or sw_program_fail, as a shell would give it. */
int sw_program_failure_status(const struct sw_error *error);
